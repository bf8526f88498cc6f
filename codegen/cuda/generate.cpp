#include "codegen/cuda/generate.hpp"

#include <algorithm>

#include "codegen/cuda/loops/map.hpp"
#include "codegen/cuda/loops/reduce.hpp"
#include "codegen/cuda/loops/scan.hpp"
#include "codegen/cuda/loops/scatter.hpp"
#include "codegen/cuda/loops/selection.hpp"
#include "codegen/cuda/loops/sort.hpp"

namespace weft::codegen::cuda {
namespace {

constexpr int parameter_count = std::tuple_size_v<Parameters>;
/// The parameters and `first_block`.
constexpr int launch_words = parameter_count + 1;

/// How to write a pass's entries, and how to launch them.
struct Strategy {
  void (*write)(const Pass&, Source&);
  void (*launch)(const Pass&, Launches&);
};

Strategy strategy_for(const Pass& pass) {
  if (!pass.all(ir::Code::scan).empty()) return {write_scan, launch_scan};
  if (!pass.folds.empty()) return {write_reduction, launch_reduction};
  if (pass.kernel.action() == ir::Action::store) return {write_map, launch_map};
  if (pass.kernel.action() == ir::Action::scatter) return {write_scatter, launch_scatter};
  return {write_selection, launch_selection};
}

void declare(Source& source, std::span<const DType> buffers, const Arguments& layout) {
  const auto array = [&](std::string_view field, int count) {
    if (count > 0) source.line("  {}[{}];", field, count);
  };
  source.line("struct Arguments {{");
  for (std::size_t k = 0; k < buffers.size(); ++k) {
    source.line("  {}* buffer{};", stored_type_of(buffers[k]), k);
  }
  array("u64 number", layout.checks - layout.numbers);
  array("u64* check", layout.sizes - layout.checks);
  array("i64 size", layout.scratch - layout.sizes);
  source.line("  char* scratch;");
  array("i64 launch", parameter_count);
  source.line("  i64 first_block;");
  array("i64 region", layout.count - layout.extras - launch_words);
  source.line("}};");
}

}  // namespace

Arguments::Arguments(const ir::Kernel& kernel)
    : numbers(static_cast<int>(kernel.buffers.size())),
      checks(numbers + kernel.numbers),
      sizes(checks + kernel.checks),
      scratch(sizes + kernel.sizes),
      extras(scratch + 1),
      count(extras + launch_words + region_count(kernel)) {}

Arguments::Arguments(const ir::Sort& /*sort*/)
    : numbers(2),
      checks(numbers),
      sizes(checks),
      scratch(sizes),
      extras(scratch + 1),
      count(extras + launch_words + action_regions) {}

std::string generate(const ir::Kernel& kernel, Options options) {
  Source source;
  declare(source, kernel.buffers, Arguments(kernel));
  for (const Pass& pass : passes_of(kernel, options)) strategy_for(pass).write(pass, source);
  return source.finish();
}

std::string generate(const ir::Sort& sort) {
  Source source;
  declare(source, std::array{sort.dtype, sort.positions ? int64 : sort.dtype}, Arguments(sort));
  write_sort(sort, source);
  return source.finish();
}

Schedule schedule(const ir::Kernel& kernel, std::span<const std::int64_t> sizes, Options options) {
  Launches launches(kernel.axes, sizes, region_count(kernel));
  for (const Pass& pass : passes_of(kernel, options)) strategy_for(pass).launch(pass, launches);
  return std::move(launches).finish();
}

Schedule schedule(const ir::Sort& sort) {
  Launches launches({}, {}, action_regions);
  launch_sort(sort, launches);
  return std::move(launches).finish();
}

}  // namespace weft::codegen::cuda
