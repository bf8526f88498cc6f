// The locks that guard the shape of pending graphs.
//
// Each thread has one, and a node is guarded by those of all the threads that made the pending
// nodes under it. So two graphs that share a pending node share a lock, and threads that work on
// separate arrays never meet. What is evaluated no longer changes, and needs none.
#pragma once

#include <cstdint>

namespace weft::engine {

/// A bit for each lock.
using LockSet = std::uint32_t;

/// Gives the locks out in turn. A thread asks once.
LockSet next_lock();

/// It is held to walk a graph and to record results, and never while planning, compiling or
/// running. A thread holds one at a time.
class GraphLock {
 public:
  explicit GraphLock(LockSet locks);
  ~GraphLock() { unlock(); }
  GraphLock(const GraphLock&) = delete;
  GraphLock& operator=(const GraphLock&) = delete;

  void unlock();

 private:
  LockSet held_;
};

/// How many times this process and its ancestors have forked.
std::uint32_t fork_count();

}  // namespace weft::engine
