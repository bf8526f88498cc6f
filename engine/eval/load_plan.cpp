#include "engine/eval/load_plan.hpp"

#include <utility>

#include <numeric>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "engine/backend/compiling.hpp"
#include "engine/backend/cpu/kernels.hpp"
#include "engine/backend/loaded_bundles.hpp"
#include "engine/bundles/recording.hpp"
#include "runtime/system/settings.hpp"

namespace weft::engine {
namespace {

LoadedKernels load_kernels(const ir::Plan& plan, codegen::Target target) {
  std::vector<const ir::Kernel*> kernels;
  for (const ir::Step& step : plan.steps) {
    if (const auto* kernel = std::get_if<ir::Kernel>(&step.work)) kernels.push_back(kernel);
  }
  return load_cpu_kernels(kernels, target);
}

template <class Load>
auto load_or_replan(ir::Plan& plan, Load load) {
  using enum ir::Specialisation;
  for (const ir::Specialisation next : {any_size, unfused}) {
    try {
      return load();
    } catch (const CompilerMissing&) {
      if (!has_bundles()) throw;
    }
    plan = ir::make_plan(std::move(plan.given), next);
  }
  return load();
}

}  // namespace

ir::Specialisation chosen_specialisation() {
  using enum ir::Specialisation;
  if (!runtime::settings().fuse) return unfused;
  return runtime::settings().specialise ? by_shape : any_size;
}

std::vector<std::shared_ptr<const runtime::Code>> load_plan(ir::Plan& plan,
                                                            codegen::Target target) {
  LoadedKernels loaded = load_or_replan(plan, [&] { return load_kernels(plan, target); });
  record(plan.given, loaded.identity);
  return std::move(loaded.codes);
}

std::vector<SharedModule> load_plan(ir::Plan& plan, int device, codegen::cuda::Options options) {
  LoadedModules loaded =
      load_or_replan(plan, [&] { return load_cuda_kernels(plan.steps, device, options); });
  record(plan.given, loaded.identity, runtime::cuda::gpu(device).properties().architecture);
  return std::move(loaded.modules);
}

std::vector<runtime::TraceEvent> trace_events(const ir::Plan& plan, std::string_view device) {
  std::vector<runtime::TraceEvent> events;
  if (!runtime::is_tracing()) return events;
  for (const ir::Step& step : plan.steps) {
    const std::vector<std::int64_t> bytes = bytes_of(plan, step);  // a gather may touch fewer
    events.push_back(
        {"kernel", std::string(kind_of(step)),
         fmt::format(R"("device":"{}","fuses":"{}","bytes":{})", device,
                     list_operations(plan, step), std::reduce(bytes.begin(), bytes.end()))});
  }
  return events;
}

}  // namespace weft::engine
