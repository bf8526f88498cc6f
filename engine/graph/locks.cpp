#include "engine/graph/locks.hpp"

#include <pthread.h>

#include <array>
#include <atomic>
#include <bit>
#include <limits>
#include <mutex>
#include <utility>

namespace weft::engine {
namespace {

/// On a pair of cache lines of its own, since processors fetch them in pairs.
struct alignas(128) Mutex : std::mutex {};

constinit std::array<Mutex, std::numeric_limits<LockSet>::digits> mutexes;
constinit std::uint32_t forks = 0;
constexpr LockSet every_lock = ~LockSet{0};

void lock_each(LockSet locks) {
  for (; locks != 0; locks &= locks - 1) mutexes[std::countr_zero(locks)].lock();
}

void unlock_each(LockSet locks) {
  for (; locks != 0; locks &= locks - 1) mutexes[std::countr_zero(locks)].unlock();
}

}  // namespace

LockSet next_lock() {
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { lock_each(every_lock); }, [] { unlock_each(every_lock); },
                     [] { ++forks, unlock_each(every_lock); });
  static constinit std::atomic<std::uint32_t> threads = 0;
  return LockSet{1} << threads++ % mutexes.size();
}

GraphLock::GraphLock(LockSet locks) : held_(locks) { lock_each(locks); }

void GraphLock::unlock() { unlock_each(std::exchange(held_, 0)); }

std::uint32_t fork_count() { return forks; }

}  // namespace weft::engine
