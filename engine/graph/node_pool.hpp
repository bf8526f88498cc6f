// The memory of a thread's dead nodes, from which it makes its next ones.
#pragma once

#include <cstddef>
#include <new>
#include <utility>

#include "engine/graph/locks.hpp"

namespace weft::detail {

/// Plain data, so that it is reached in one step, and even while its thread ends.
class NodePool {
 public:
  void* take(std::size_t bytes) {
    if (first_ == nullptr) [[unlikely]]
      return take_new(bytes);
    ++room_;
    return std::exchange(first_, first_->next);
  }

  void give_back(void* memory) noexcept {
    if (room_ == 0) [[unlikely]]
      return ::operator delete(memory);
    --room_;
    first_ = new (memory) Free{first_};
  }

  /// The thread's own, once it has taken any memory.
  engine::LockSet lock() const { return lock_; }

 private:
  struct Free {
    Free* next;
  };

  void* take_new(std::size_t bytes);

  Free* first_ = nullptr;
  int room_ = 0;
  engine::LockSet lock_ = 0;
};

inline thread_local constinit NodePool node_pool;

}  // namespace weft::detail
