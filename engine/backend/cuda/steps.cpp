#include "engine/backend/cuda/steps.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "engine/eval/load_plan.hpp"
#include "engine/routines/cuda_products.hpp"
#include "runtime/system/counters.hpp"
#include "runtime/system/cpu.hpp"

namespace weft::engine {
namespace {

namespace cuda = codegen::cuda;
using runtime::cuda::Clear;

constexpr std::int64_t scratch_alignment = 256;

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

CudaSteps::CudaSteps(ir::Plan& plan, CudaTarget target)
    : plan_(plan), gpu_(runtime::cuda::gpu(target.device)) {
  const runtime::FloatMode mode;
  const cuda::Options options{.deterministic = target.deterministic};
  for (SharedModule& module : load_plan(plan, target.device, options)) {
    const ir::Step& step = plan.steps[steps_.size()];
    Ready& ready = steps_.emplace_back(Ready{std::move(module)});
    if (!ready.module) continue;
    ready.schedule = schedule_of(step, options);
    for (const cuda::Launch& launch : ready.schedule.launches) {
      ready.functions.push_back(
          ready.module->function(launch.entry, static_cast<int>(launch.threads)));
    }
    step_bytes_ = std::max<std::size_t>(step_bytes_, ready.schedule.scratch_bytes);
    launches_ += ready.functions.size();
    words_ += ready.functions.size() * argument_count(step);
  }
  check_bytes_ =
      ir::divide_up(8 * std::int64_t{plan.checks}, scratch_alignment) * scratch_alignment;
  events_ = trace_events(plan, fmt::format("cuda:{}", target.device));
  if (target.as_graphs) graphs_ = gpu_.graph_queue();
}

void CudaSteps::run(const Bindings& bindings) const {
  // Listed whole before the first launch, which may overwrite an input.
  const Agenda agenda = list(bindings);
  if (!events_.empty()) {
    run_traced(agenda);
  } else if (graphs_) {
    graphs_->queue(agenda.commands);
  } else {
    gpu_.queue(agenda.commands);
  }
  runtime::counters.kernels_run.fetch_add(std::ssize(steps_), std::memory_order_relaxed);
  if (plan_.checks > 0) bindings.mailbox->fill(bindings.scratch);
}

CudaSteps::Agenda CudaSteps::list(const Bindings& bindings) const {
  Agenda agenda;
  agenda.commands.reserve(1 + steps_.size() + launches_);
  agenda.words.reserve(words_);
  agenda.ends.reserve(steps_.size());
  if (plan_.checks > 0) agenda.commands.emplace_back(Clear{bindings.scratch, check_bytes_});
  for (std::size_t k = 0; k < steps_.size(); ++k) {
    const ir::Step& step = plan_.steps[k];
    if (const auto* matmul = std::get_if<ir::Matmul>(&step.work)) {
      list_products(*matmul, bindings.buffers[step.buffers[0]], bindings.buffers[step.buffers[1]],
                    bindings.buffers[step.buffers[2]], agenda.commands);
    } else {
      list_launches(step, steps_[k], bindings, agenda);
    }
    agenda.ends.push_back(agenda.commands.size());
  }
  return agenda;
}

void CudaSteps::list_launches(const ir::Step& step, const Ready& ready, const Bindings& bindings,
                              Agenda& agenda) const {
  std::byte* const scratch = bindings.scratch + check_bytes_;
  if (const std::size_t bytes = ready.schedule.zeroed_bytes; bytes > 0)
    agenda.commands.emplace_back(Clear{scratch, bytes});
  std::vector<std::uint64_t>& words = agenda.words;
  for (std::size_t k = 0; k < ready.functions.size(); ++k) {
    const cuda::Launch& launch = ready.schedule.launches[k];
    const std::size_t first = words.size();
    for (const int buffer : step.buffers) words.push_back(word_for(bindings.buffers[buffer]));
    for (const ir::NodeId number : step.numbers) words.push_back(bindings.numbers[number]);
    for (const std::int64_t check : step.checks)
      words.push_back(word_for(bindings.scratch + 8 * check));
    words.insert(words.end(), step.sizes.begin(), step.sizes.end());
    words.push_back(word_for(scratch));
    words.insert(words.end(), launch.extras.begin(), launch.extras.end());
    agenda.commands.emplace_back(runtime::cuda::Launch{
        ready.functions[k], launch.blocks, launch.threads, std::span(words).subspan(first)});
  }
}

// Each step is waited for, so that its event covers the time that the GPU took.
void CudaSteps::run_traced(const Agenda& agenda) const {
  gpu_.wait();
  for (std::size_t k = 0, first = 0; k < steps_.size(); first = agenda.ends[k++]) {
    const auto start = runtime::TraceClock::now();
    gpu_.queue(std::span(agenda.commands).subspan(first, agenda.ends[k] - first));
    gpu_.wait();
    runtime::trace(events_[k], start);
  }
}

}  // namespace weft::engine
