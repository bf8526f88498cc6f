#include "engine/backend/program.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "codegen/cpu/math_library.hpp"
#include "engine/backend/cpu/stages.hpp"
#include "engine/backend/cuda/steps.hpp"
#include "engine/backend/loaded_bundles.hpp"
#include "engine/eval/load_plan.hpp"
#include "engine/routines/blas.hpp"
#include "runtime/routines/sort.hpp"
#include "runtime/system/counters.hpp"
#include "runtime/system/cpu.hpp"

namespace weft::engine {
namespace {

/// A kernel's arguments lie at the start of the scratch if there are more than this.
constexpr std::size_t most_arguments_on_stack = 256;

std::size_t aligned(std::int64_t bytes) { return static_cast<std::size_t>((bytes + 63) & -64); }

runtime::SortJob job_of(const ir::Sort& sort) {
  return {sort.dtype, sort.rows, sort.length, sort.positions};
}

std::size_t spilled_argument_bytes(const ir::Kernel& kernel) {
  const std::int64_t count = codegen::Arguments(kernel).count;
  return std::cmp_greater(count, most_arguments_on_stack) ? aligned(8 * count) : 0;
}

bool works_in_place(const ir::Step& step, const ir::Kernel& kernel) {
  return std::ranges::any_of(kernel.effects, [&](const ir::Effect& effect) {
    return std::ranges::count(step.buffers, step.buffers[effect.buffer]) > 1;
  });
}

}  // namespace

Program::Program(ir::Plan plan, int threads) : plan_(std::move(plan)), threads_(threads) {
  const runtime::FloatMode mode;
  const codegen::Target target = cpu_target();
  library_ = codegen::math_table(target);
  const auto codes = load_plan(plan_, target);
  events_ = trace_events(plan_);
  auto code = codes.begin();
  for (const ir::Step& step : plan_.steps) {
    Launch& launch = launches_.emplace_back();
    std::size_t bytes = 0;
    if (const auto* kernel = std::get_if<ir::Kernel>(&step.work)) {
      launch = {*code++, codegen::partition(*kernel, codegen::schedule(*kernel, target), step.sizes,
                                            bytes_of(plan_, step), threads)};
      codegen::Partition& partition = launch.partition;
      // What has just been loaded is in the cache already.
      if (works_in_place(step, *kernel)) partition.streams = false;
      bytes = spilled_argument_bytes(*kernel) + aligned(partition.shared_bytes) +
              aligned(partition.workers * partition.worker_bytes);
    } else if (const auto* sort = std::get_if<ir::Sort>(&step.work)) {
      bytes = runtime::sort_scratch_bytes(job_of(*sort), threads);
    }
    scratch_bytes_ = std::max(scratch_bytes_, bytes);
  }
}

Program::Program(ir::Plan plan, int threads, CudaTarget target)
    : plan_(std::move(plan)),
      threads_(threads),
      cuda_(std::make_unique<CudaSteps>(plan_, target)),
      scratch_bytes_(cuda_->scratch_bytes()) {}

Program::~Program() = default;

void Program::run(const Bindings& bindings) const {
  const runtime::FloatMode mode;
  if (cuda_) return cuda_->run(bindings);
  for (std::size_t k = 0; k < launches_.size(); ++k) {
    const ir::Step& step = plan_.steps[k];
    const auto start =
        events_.empty() ? runtime::TraceClock::time_point() : runtime::TraceClock::now();
    if (const auto* sort = std::get_if<ir::Sort>(&step.work)) {
      runtime::sort(job_of(*sort), threads_, bindings.buffers[step.buffers[0]],
                    bindings.buffers[step.buffers[1]], bindings.scratch);
    } else if (const auto* matmul = std::get_if<ir::Matmul>(&step.work)) {
      multiply(*matmul, threads_, bindings.buffers[step.buffers[0]],
               bindings.buffers[step.buffers[1]], bindings.buffers[step.buffers[2]]);
    } else {
      launch(step, launches_[k], bindings);
    }
    if (!events_.empty()) runtime::trace(events_[k], start);
  }
  runtime::counters.kernels_run.fetch_add(std::ssize(launches_), std::memory_order_relaxed);
}

void Program::launch(const ir::Step& step, const Launch& launch, const Bindings& bindings) const {
  std::array<std::uint64_t, most_arguments_on_stack> room;
  const std::size_t spilled = spilled_argument_bytes(*std::get_if<ir::Kernel>(&step.work));
  std::uint64_t* const arguments =
      spilled > 0 ? reinterpret_cast<std::uint64_t*>(bindings.scratch) : room.data();
  std::uint64_t* next = arguments;
  for (const int buffer : step.buffers)
    *next++ = reinterpret_cast<std::uintptr_t>(bindings.buffers[buffer]);
  for (const ir::NodeId number : step.numbers) *next++ = bindings.numbers[number];
  for (const int check : step.checks)
    *next++ = reinterpret_cast<std::uintptr_t>(&bindings.checks[check]);
  for (const std::int64_t size : step.sizes) *next++ = static_cast<std::uint64_t>(size);

  const codegen::Partition& partition = launch.partition;
  codegen::Task task;
  task.arguments = arguments;
  task.library = library_;
  task.shared = bindings.scratch + spilled;
  task.scratch_rows = task.shared + aligned(partition.shared_bytes);
  task.scratch_row_bytes = partition.scratch_row_bytes;
  task.prefetches = partition.prefetches ? 1 : 0;
  task.cache_mask = partition.streams ? 0 : ~std::uint64_t{0};
  for (const codegen::Stage& stage : partition.stages)
    run_stage(*launch.code, partition, stage, task);
}

}  // namespace weft::engine
