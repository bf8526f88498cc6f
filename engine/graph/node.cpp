#include "engine/graph/node.hpp"

#include <new>
#include <utility>

namespace weft::detail {
namespace {

/// Trivially destructible, so that it can still be asked after the thread's destructors have run.
struct Pool {
  struct Free {
    Free* next;
  };
  static constexpr int capacity = 256;

  Free* first = nullptr;
  int room = 0;
  bool opened = false;
};
thread_local constinit Pool pool;

struct PoolCloser {
  ~PoolCloser() {
    pool.room = 0;
    while (pool.first != nullptr) ::operator delete(std::exchange(pool.first, pool.first->next));
  }
};

void open_pool() {
  thread_local const PoolCloser closer;
  pool.opened = true;
  pool.room = Pool::capacity;
}

bool drop_reference(Node* node) {
  // The last holder needs no atomic write, and most nodes only ever have one at their end.
  return node->references.load(std::memory_order_acquire) == 1 ||
         node->references.fetch_sub(1, std::memory_order_acq_rel) == 1;
}

}  // namespace

Operands::Operands(std::size_t count) : count_(count), spill_(count > inline_.size() ? count : 0) {}

void* Node::operator new(std::size_t bytes) {
  Pool& mine = pool;
  if (mine.first != nullptr) {
    ++mine.room;
    return std::exchange(mine.first, mine.first->next);
  }
  if (!mine.opened) open_pool();
  return ::operator new(bytes);
}

void Node::operator delete(void* memory) noexcept {
  Pool& mine = pool;
  if (mine.room == 0) return ::operator delete(memory);
  --mine.room;
  mine.first = new (memory) Pool::Free{mine.first};
}

// A chain of half a million nodes is freed with no recursion and no allocation.
void release(Node* node) noexcept {
  if (!drop_reference(node)) return;
  node->next_dead = nullptr;
  while (node != nullptr) {
    Node* next = node->next_dead;
    for (Node* operand : node->operands.all()) {
      if (drop_reference(operand)) operand->next_dead = std::exchange(next, operand);
    }
    delete std::exchange(node, next);
  }
}

Node& Handle::empty_node() {
  // Never freed, since arrays may outlive any destructor.
  static Node* const empty = [] {
    Node* node = new Node(ir::Primitive::input, float32, Shape{0}, 0);
    materialise(*node, std::make_shared<runtime::Buffer>(0), nullptr);
    return node;
  }();
  return *empty;
}

Operands materialise(Node& node, std::shared_ptr<runtime::Buffer> buffer,
                     engine::Failure failure) noexcept {
  node.kind = ir::Primitive::input;
  node.attributes.clear();
  node.buffer = std::move(buffer);
  node.failure = std::move(failure);
  node.depth.store(0, std::memory_order_relaxed);
  node.pinned.store(node.bytes(), std::memory_order_relaxed);
  node.footprint.store(node.size, std::memory_order_relaxed);
  Operands operands = std::exchange(node.operands, {});
  node.evaluated.store(true, std::memory_order_release);
  return operands;
}

}  // namespace weft::detail
