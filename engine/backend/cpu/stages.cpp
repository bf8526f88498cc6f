#include "engine/backend/cpu/stages.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include "runtime/threads/thread_pool.hpp"
#include "target/host.hpp"

namespace weft::engine {
namespace {

using codegen::Phase;

// Tasks are taken in order, so the one that is waited for is running: it only has to get a core.
void await_turn(const std::atomic<std::int64_t>& turn, std::int64_t number) {
  for (int spins = 0; turn.load(std::memory_order_acquire) != number; ++spins) {
    if (spins < 2000) {
      host::relax();
    } else {
      std::this_thread::yield();
    }
  }
}

/// Distributes tasks. Each worker starts on a range of its own, so that from one kernel to the next
/// it meets the data that is in its cache, and then helps the others.
class TaskQueues {
 public:
  TaskQueues(std::int64_t tasks, int ranges) : ranges_(std::min(ranges, most_ranges)) {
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

}  // namespace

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
  TaskQueues queues(stage.tasks, stage.chained ? 1 : stage.workers);
  const auto work = [&](int worker) {
    codegen::Task mine = task;
    mine.scratch_rows += worker * partition.worker_bytes;
    queues.serve(worker, [&](std::int64_t number) { run(mine, number); });
  };
  runtime::run_workers(stage.workers, std::cref(work));
}

}  // namespace weft::engine
