#include "engine/graph/node_pool.hpp"

namespace weft::detail {

void* NodePool::take_new(std::size_t bytes) {
  struct Closer {
    ~Closer() {
      while (node_pool.first_ != nullptr) ::operator delete(node_pool.take(0));
      node_pool.room_ = 0;
    }
  };
  if (lock_ == 0) {
    static thread_local const Closer closer;
    lock_ = engine::next_lock();
    room_ = 1024;
  }
  return ::operator new(bytes);
}

}  // namespace weft::detail
