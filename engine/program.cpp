#include "engine/program.hpp"

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>
#include <utility>

#include "codegen/cpu/math_library.hpp"
#include "engine/blas.hpp"
#include "engine/bundles.hpp"
#include "engine/cuda_steps.hpp"
#include "engine/load_plan.hpp"
#include "runtime/counters.hpp"
#include "runtime/cpu.hpp"
#include "runtime/sort.hpp"
#include "runtime/thread_pool.hpp"

namespace weft::engine {
namespace {

using codegen::Phase;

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

std::int64_t bytes_used(const ir::Plan& plan, const ir::Step& step) {
  std::int64_t bytes = 0;
  for (const int buffer : step.buffers) bytes += plan.buffers[buffer].bytes;
  return bytes;
}

bool works_in_place(const ir::Step& step, const ir::Kernel& kernel) {
  return std::ranges::any_of(kernel.effects, [&](const ir::Effect& effect) {
    return std::ranges::count(step.buffers, step.buffers[effect.buffer]) > 1;
  });
}

// Tasks are taken in order, so the one that is waited for is running: it only has to get a core.
void await_turn(const std::atomic<std::int64_t>& turn, std::int64_t number) {
  for (int spins = 0; turn.load(std::memory_order_acquire) != number; ++spins) {
    if (spins < 2000) {
      _mm_pause();
    } else {
      std::this_thread::yield();
    }
  }
}

/// Deals out tasks. Each worker starts on a range of its own, so that from one kernel to the next
/// it meets the data that is in its cache, and then helps the others.
class Tickets {
 public:
  Tickets(std::int64_t tasks, int ranges) : ranges_(std::min(ranges, most_ranges)) {
    for (int k = 0; k < ranges_; ++k) {
      queues_[k].next = tasks * k / ranges_;
      queues_[k].end = tasks * (k + 1) / ranges_;
    }
  }

  template <class Run>
  void serve(int worker, Run run) {
    for (int k = 0; k < ranges_; ++k) {
      Queue& queue = queues_[(worker + k) % ranges_];
      const std::atomic_ref next(queue.next);
      for (std::int64_t task = 0;
           (task = next.fetch_add(1, std::memory_order_relaxed)) < queue.end;)
        run(task);
    }
  }

 private:
  static constexpr int most_ranges = 64;
  struct alignas(64) Queue {
    std::int64_t next, end;
  };

  int ranges_;
  std::array<Queue, most_ranges> queues_;
};

void run_stage(const runtime::Code& code, const codegen::Partition& partition,
               const codegen::Stage& stage, codegen::Task& task) {
  alignas(64) std::atomic<std::int64_t> turn = 0;
  const auto run = [&](codegen::Task& mine, std::int64_t number) {
    const auto in_phase = [&](Phase phase) {
      mine.phase = phase;
      code(&mine);
    };
    partition.describe(stage, number, mine);
    if (stage.chained) {
      in_phase(Phase::partial);
      await_turn(turn, number);
      in_phase(Phase::carry);
      turn.store(number + 1, std::memory_order_release);
    }
    in_phase(stage.phase);
  };
  if (stage.workers == 1) {
    for (std::int64_t number = 0; number < stage.tasks; ++number) run(task, number);
    return;
  }
  Tickets tickets(stage.tasks, stage.chained ? 1 : stage.workers);
  const auto work = [&](int worker) {
    codegen::Task mine = task;
    mine.lines += worker * partition.worker_bytes;
    tickets.serve(worker, [&](std::int64_t number) { run(mine, number); });
  };
  runtime::run_workers(stage.workers, std::cref(work));
}

}  // namespace

Program::Program(ir::Plan plan, int threads) : plan_(std::move(plan)), threads_(threads) {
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
                                            bytes_used(plan_, step), threads)};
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
  if (cuda_) return cuda_->run(bindings);
  const runtime::FloatMode mode;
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
  task.lines = task.shared + aligned(partition.shared_bytes);
  task.line_bytes = partition.line_bytes;
  task.prefetches = partition.prefetches ? 1 : 0;
  task.cache_mask = partition.streams ? 0 : ~std::uint64_t{0};
  for (const codegen::Stage& stage : partition.stages)
    run_stage(*launch.code, partition, stage, task);
}

}  // namespace weft::engine
