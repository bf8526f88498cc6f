#include "engine/cuda_steps.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "runtime/counters.hpp"

namespace weft::engine {
namespace {

namespace cuda = codegen::cuda;

constexpr std::int64_t scratch_alignment = 256;

std::string source_of(const ir::Step& step, cuda::Options options) {
  if (const auto* sort = std::get_if<ir::Sort>(&step.work)) return cuda::generate(*sort);
  return cuda::generate(std::get<ir::Kernel>(step.work), options);
}

cuda::Schedule schedule_of(const ir::Step& step, cuda::Options options) {
  if (const auto* sort = std::get_if<ir::Sort>(&step.work)) return cuda::schedule(*sort);
  return cuda::schedule(std::get<ir::Kernel>(step.work), step.sizes, options);
}

std::size_t argument_count(const ir::Step& step) {
  if (const auto* sort = std::get_if<ir::Sort>(&step.work)) return cuda::Arguments(*sort).count;
  return cuda::Arguments(std::get<ir::Kernel>(step.work)).count;
}

std::uint64_t word_for(const std::byte* address) {
  return reinterpret_cast<std::uintptr_t>(address);
}

}  // namespace

CudaSteps::CudaSteps(const ir::Plan& plan, CudaTarget target)
    : plan_(plan),
      gpu_(runtime::cuda::gpu(target.device)),
      check_bytes_(ir::divide_up(8 * std::int64_t{plan.checks}, scratch_alignment) *
                   scratch_alignment) {
  const cuda::Options options{.deterministic = target.deterministic};
  std::vector<std::string> sources;
  for (const ir::Step& step : plan.steps) sources.push_back(source_of(step, options));
  std::vector<SharedModule> modules = load_cuda_kernels(target.device, sources);

  for (std::size_t k = 0; k < plan.steps.size(); ++k) {
    Ready ready{std::move(modules[k]), schedule_of(plan.steps[k], options)};
    for (const cuda::Launch& launch : ready.schedule.launches) {
      ready.functions.push_back(
          ready.module->function(launch.entry, static_cast<int>(launch.threads)));
    }
    step_bytes_ = std::max<std::size_t>(step_bytes_, ready.schedule.scratch_bytes);
    most_arguments_ = std::max(most_arguments_, argument_count(plan.steps[k]));
    steps_.push_back(std::move(ready));
  }
}

void CudaSteps::run(const Bindings& bindings) const {
  // Allocated before the first launch, which may overwrite an input.
  std::vector<std::uint64_t> arguments;
  arguments.reserve(most_arguments_);

  gpu_.clear(bindings.scratch, bindings.checks.size_bytes());
  for (std::size_t k = 0; k < steps_.size(); ++k)
    launch(plan_.steps[k], steps_[k], bindings, arguments);
  runtime::counters.kernels_run.fetch_add(std::ssize(steps_), std::memory_order_relaxed);
  gpu_.download(bindings.checks.data(), bindings.scratch, bindings.checks.size_bytes());
}

void CudaSteps::launch(const ir::Step& step, const Ready& ready, const Bindings& bindings,
                       std::vector<std::uint64_t>& arguments) const {
  std::byte* const scratch = bindings.scratch + check_bytes_;
  arguments.clear();
  for (const int buffer : step.buffers) arguments.push_back(word_for(bindings.buffers[buffer]));
  for (const ir::NodeId number : step.numbers) arguments.push_back(bindings.numbers[number]);
  for (const std::int64_t check : step.checks)
    arguments.push_back(word_for(bindings.scratch + 8 * check));
  arguments.insert(arguments.end(), step.sizes.begin(), step.sizes.end());
  arguments.push_back(word_for(scratch));
  const std::size_t common = arguments.size();

  gpu_.clear(scratch, ready.schedule.zeroed_bytes);
  for (std::size_t k = 0; k < ready.functions.size(); ++k) {
    const cuda::Launch& launch = ready.schedule.launches[k];
    arguments.resize(common);
    arguments.insert(arguments.end(), launch.extras.begin(), launch.extras.end());
    gpu_.launch(ready.functions[k], launch.blocks, static_cast<int>(launch.threads), arguments);
  }
}

}  // namespace weft::engine
