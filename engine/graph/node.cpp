#include "engine/graph/node.hpp"

#include <new>
#include <utility>

#include "runtime/threads/per_thread.hpp"

namespace weft::detail {
namespace {

/// The memory of a thread's dead nodes.
struct Pool {
  struct Free {
    Free* next;
  };

  ~Pool() {
    while (first != nullptr) ::operator delete(std::exchange(first, first->next));
  }

  Free* first = nullptr;
  int room = 1024;
  const engine::LockSet lock = engine::next_lock();
};

engine::LockSet own_lock() {
  const Pool* const pool = runtime::per_thread<Pool>();
  return pool != nullptr ? pool->lock : 1;
}

bool drop_reference(Node* node) {
  // The last holder needs no atomic write, and most nodes only ever have one at their end.
  return (node->references.load(std::memory_order_acquire) == 1 &&
          !node->has_weak.load(std::memory_order_relaxed)) ||
         node->references.fetch_sub(1, std::memory_order_acq_rel) == 1;
}

void disown(Node* node) noexcept {
  if (node->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) delete node;
}

void destroy(Node* node) noexcept {
  if (!node->has_weak.load(std::memory_order_relaxed)) return delete node;
  node->buffer.reset(), node->failure.reset(), node->loan.reset();
  node->watchers.reset(), node->body.reset(), node->duals.clear();
  disown(node);
}

}  // namespace

WeakNode::WeakNode(Node& node) noexcept : node_(&node) {
  node.has_weak.store(true, std::memory_order_relaxed);
  node.owners.fetch_add(1, std::memory_order_relaxed);
}

void WeakNode::Disown::operator()(Node* node) const noexcept { disown(node); }

std::optional<Array> WeakNode::lock() const {
  for (std::uint32_t count = node_ ? node_->references.load() : 0; count > 0;) {
    if (node_->references.compare_exchange_weak(count, count + 1))
      return Handle::adopt(node_.get());
  }
  return {};
}

Node::Node(ir::Primitive kind, DType dtype, const Shape& shape, std::int64_t size)
    : kind(kind), dtype(dtype), locks(own_lock()), size(size), shape(shape) {}

void* Node::operator new(std::size_t bytes) {
  Pool* const pool = runtime::per_thread<Pool>();
  if (pool == nullptr || pool->first == nullptr) return ::operator new(bytes);
  ++pool->room;
  return std::exchange(pool->first, pool->first->next);
}

void Node::operator delete(void* memory) noexcept {
  Pool* const pool = runtime::per_thread<Pool>();
  if (pool == nullptr || pool->room == 0) return ::operator delete(memory);
  --pool->room;
  pool->first = new (memory) Pool::Free{pool->first};
}

// A chain of half a million nodes is freed with no recursion and no allocation.
void release(Node* node) noexcept {
  if (!drop_reference(node)) return;
  node->next_dead = nullptr;
  while (node != nullptr) {
    Node* next = node->next_dead;
    for (Node* operand : node->operands) {
      if (drop_reference(operand)) operand->next_dead = std::exchange(next, operand);
    }
    destroy(std::exchange(node, next));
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
  Operands operands = std::move(node.operands);
  node.evaluated.store(true, std::memory_order_release);
  return operands;
}

}  // namespace weft::detail

namespace weft {

using detail::Handle;

Array::Array(const Array& other)
    : node_(other.node_ != nullptr ? Handle::retain(*other.node_) : nullptr) {}

Shape Array::shape() const { return Handle::node(*this).shape; }
std::int64_t Array::shape(detail::Int axis) const { return Handle::node(*this).shape[axis]; }
std::int64_t Array::size() const { return Handle::node(*this).size; }
int Array::ndim() const { return static_cast<int>(Handle::node(*this).shape.size()); }
DType Array::dtype() const { return Handle::node(*this).dtype; }

}  // namespace weft
