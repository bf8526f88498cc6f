#include "runtime/threads/executor.hpp"

#include <algorithm>
#include <atomic>
#include <memory>
#include <thread>
#include <utility>

#include "runtime/system/cpu.hpp"

namespace weft::runtime {
namespace {

/// Spares a host that has no executor the lock inside the atomic pointer.
constinit std::atomic<bool> ever_set = false;

std::atomic<std::shared_ptr<const Executor>>& current() {
  // Never destroyed: a host may still evaluate arrays while it exits.
  static auto& executor = *new std::atomic<std::shared_ptr<const Executor>>;
  return executor;
}

struct Attendance {
  std::atomic<int> arrived = 0, finished = 0;
};

}  // namespace

void set_executor(Executor executor) {
  current() = executor ? std::make_shared<const Executor>(std::move(executor)) : nullptr;
  ever_set = true;
}

bool has_executor() { return ever_set && current().load() != nullptr; }

// A kernel may be halfway through overwriting its input, so it has to finish whatever the executor
// does. Any one worker takes all the tasks that are left, and one that comes late is turned away.
bool run_on_executor(int workers, const std::function<void(int worker)>& work) {
  const std::shared_ptr<const Executor> executor = ever_set ? current().load() : nullptr;
  if (!executor) return false;
  std::shared_ptr<Attendance> attendance;
  try {
    attendance = std::make_shared<Attendance>();
    (*executor)(workers, [attendance, workers, &work](std::int64_t) {
      const int worker = attendance->arrived++;
      if (worker >= workers) return;
      const FloatMode mode;
      work(worker);
      ++attendance->finished;
    });
  } catch (...) {
    // Made good below.
  }
  const int began = attendance ? std::min(attendance->arrived.exchange(workers), workers) : 0;
  while (began > 0 && attendance->finished < began) std::this_thread::yield();
  if (began == 0) {
    const FloatMode mode;
    work(0);
  }
  return true;
}

}  // namespace weft::runtime
