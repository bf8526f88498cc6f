// Each thread has a mailbox. A caller posts to as many as it wants, does its own share, takes back
// the posts that nobody has picked up, and waits for the rest. So a thread that is slow to wake
// delays nobody, and worker i is always the same thread, whose cache may still hold its data.
//
// The threads are detached and use only memory that is never freed, so the process may exit at any
// time.
#include "runtime/threads/thread_pool.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "runtime/system/cpu.hpp"
#include "runtime/system/settings.hpp"
#include "runtime/threads/executor.hpp"

namespace weft::runtime {
namespace {

using Work = std::function<void(int worker)>;

/// Longer than the usual gap between two kernels, which waking a thread would otherwise add to.
constexpr std::chrono::microseconds spin_time(500);

/// With more threads than cores, one that spins may be keeping another from its work.
constinit std::atomic<bool> crowded = false;

/// On a pair of cache lines of its own, since processors fetch them in pairs.
class alignas(128) Mailbox {
 public:
  // The caller's side.

  void post(const Work& work) {
    work_ = &work;
    if (state_.exchange(State::posted) == State::asleep) wake();
  }

  void withdraw_or_await() {
    if (change(State::posted, State::idle)) return;
    if (spin_while(State::running) && change(State::running, State::awaited)) {
      sleep_while(State::awaited);
    }
  }

  // The thread's side.

  const Work& receive() {
    do {
      if (spin_while(State::idle) && change(State::idle, State::asleep)) sleep_while(State::asleep);
    } while (!change(State::posted, State::running));
    return *work_;
  }

  void finish() {
    if (state_.exchange(State::idle) == State::awaited) wake();
  }

  /// For when its thread is gone.
  void reset() { state_ = State::idle; }

 private:
  enum class State : std::uint32_t { idle, asleep, posted, running, awaited };

  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }

  /// True if the time ran out first.
  bool spin_while(State state) const {
    if (state_ != state) return false;
    const auto deadline = std::chrono::steady_clock::now() + spin_time;
    do {
      for (int i = 0; i < 32; ++i) {
        if (state_ != state) return false;
        host::relax();
      }
      if (crowded.load(std::memory_order_relaxed)) std::this_thread::yield();
    } while (std::chrono::steady_clock::now() < deadline);
    return true;
  }

  // Not std::atomic::wait, whose hidden table of waiters a fork would leave out of date.
  void sleep_while(State state) {
    while (state_ == state) {
      syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, static_cast<std::uint32_t>(state), nullptr);
    }
  }
  void wake() { syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1); }

  std::atomic<State> state_ = State::idle;
  const Work* work_ = nullptr;
};

struct Pool {
  std::atomic<int> chosen_count = 0;   ///< by set_thread_count, or 0
  std::atomic<int> default_count = 0;  ///< 0 until it is first needed
  std::atomic<bool> busy = false;      ///< whoever sets it owns the members below
  int threads = 0;                     ///< started so far; they are workers 1 and up
  std::array<Mailbox, max_threads> mailboxes{};
};

Pool& pool() {
  static constinit Pool instance;
  // A forked child has none of the threads, and may be given other cores.
  [[maybe_unused]] static const int watching_forks = pthread_atfork(nullptr, nullptr, [] {
    for (int worker = 1; worker <= instance.threads; ++worker) instance.mailboxes[worker].reset();
    instance.threads = 0;
    instance.default_count = 0;
    instance.busy = false;
  });
  return instance;
}

/// A new thread inherits this mask, so the host's signals go to the host's threads. Faults stay
/// open: they belong to the thread that caused them, and blocked, would bypass a crash handler.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &host_);
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &host_, nullptr); }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;

 private:
  sigset_t host_;
};

[[noreturn]] void serve(Mailbox& mailbox, int worker) {
  pthread_setname_np(pthread_self(), "weft");
  const FloatMode mode;
  while (true) {
    mailbox.receive()(worker);
    mailbox.finish();
  }
}

/// Starts what threads the system allows, and gives the number of workers, at most `wanted`.
int grow(Pool& pool, int wanted) try {
  if (pool.threads + 1 >= wanted) return wanted;
  crowded = wanted > usable_cores();
  const BlockedSignals blocked;
  for (int worker = pool.threads + 1; worker < wanted; pool.threads = worker++) {
    std::thread(serve, std::ref(pool.mailboxes[worker]), worker).detach();
  }
  return wanted;
} catch (const std::exception&) {
  return pool.threads + 1;
}

}  // namespace

int thread_count() {
  if (const int chosen = pool().chosen_count) return chosen;
  if (const int known = pool().default_count) return known;
  const std::optional<int> set = settings().threads;
  return pool().default_count = set ? *set : std::min(usable_cores(), max_threads);
}

void set_thread_count(std::int64_t count) {
  if (count < 1 || count > max_threads) {
    throw ValueError(fmt::format("set_threads: {} is not from 1 to {}", count, max_threads));
  }
  pool().chosen_count = static_cast<int>(count);
}

void run_workers(int workers, const Work& work) {
  const FloatMode mode;
  if (workers > 1 && run_on_executor(workers, work)) return;
  if (workers <= 1 || pool().busy.exchange(true, std::memory_order_acquire)) return work(0);

  Pool& held = pool();
  workers = grow(held, std::min(workers, max_threads));
  for (int worker = 1; worker < workers; ++worker) held.mailboxes[worker].post(work);
  work(0);
  for (int worker = 1; worker < workers; ++worker) held.mailboxes[worker].withdraw_or_await();
  held.busy.store(false, std::memory_order_release);
}

}  // namespace weft::runtime
