#include "codegen/cuda/generate.hpp"

#include <algorithm>

#include "codegen/cuda/loops/map.hpp"
#include "codegen/cuda/loops/reduce.hpp"
#include "codegen/cuda/loops/scan.hpp"
#include "codegen/cuda/loops/scatter.hpp"
#include "codegen/cuda/loops/selection.hpp"
#include "codegen/cuda/loops/steps.hpp"
#include "ir/kernel/guard_limits.hpp"

namespace weft::codegen::cuda {
namespace {

/// How to write a pass's entries, and how to launch them.
struct Strategy {
  void (*write)(const Pass&, Source&);
  void (*launch)(const Pass&, Launches&);
};

Strategy strategy_for(const Pass& pass) {
  if (pass.kernel.is_loop()) return {write_steps, launch_steps};
  if (!pass.all(ir::Code::scan).empty()) return {write_scan, launch_scan};
  if (!pass.folds.empty()) return {write_reduction, launch_reduction};
  if (pass.kernel.action() == ir::Action::store) return {write_map, launch_map};
  if (pass.kernel.action() == ir::Action::scatter) return {write_scatter, launch_scatter};
  return {write_selection, launch_selection};
}

void declare(Source& source, const ir::Kernel& kernel) {
  const std::vector<DType>& buffers = kernel.buffers;
  std::size_t words = buffers.size() + 2;
  const auto array = [&](std::string_view field, int count) {
    words += count;
    if (count > 0) source.line("  {}[{}];", field, count);
  };
  source.line("struct Arguments {{");
  for (std::size_t k = 0; k < buffers.size(); ++k) {
    source.line("  {}* buffer{};", stored_type_of(buffers[k]), k);
  }
  array("u64 number", kernel.numbers);
  array("u64* check", kernel.checks);
  array("i64 size", kernel.sizes);
  source.line("  char* scratch;");
  array("i64 launch", std::tuple_size_v<Parameters>);
  source.line("  i64 first_block;");
  array("i64 region", region_count(kernel));
  source.line("}};");
  source.takes_address = words > most_argument_words;
}

}  // namespace

std::string generate(const ir::Kernel& kernel, Options options) {
  if (kernel.has_limits()) return generate(guard_limits(kernel), options);
  Source source;
  declare(source, kernel);
  for (const Pass& pass : passes_of(kernel, options)) strategy_for(pass).write(pass, source);
  return source.finish();
}

std::string generate(const Sort& sort) {
  Source source;
  ir::Kernel signature;
  signature.buffers = {sort.dtype, sort.positions ? int64 : sort.dtype};
  declare(source, signature);
  write_sort(sort, source);
  return source.finish();
}

Schedule schedule(const ir::Kernel& kernel, std::span<const std::int64_t> sizes, Options options) {
  if (kernel.has_limits()) return schedule(guard_limits(kernel), sizes, options);
  Launches launches(kernel.axes, sizes, region_count(kernel));
  for (const Pass& pass : passes_of(kernel, options)) strategy_for(pass).launch(pass, launches);
  return std::move(launches).finish();
}

Schedule schedule(const Sort& sort) {
  Launches launches({}, {}, action_regions);
  launch_sort(sort, launches);
  return std::move(launches).finish();
}

}  // namespace weft::codegen::cuda
