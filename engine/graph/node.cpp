#include "engine/graph/node.hpp"

#include <utility>

namespace weft::detail {
namespace {

bool drop_reference(Node* node) {
  // The last holder needs no atomic write, and most nodes only ever have one at their end.
  return (node->references.load(std::memory_order_acquire) == 1 &&
          !node->has_weak.load(std::memory_order_relaxed)) ||
         node->references.fetch_sub(1, std::memory_order_acq_rel) == 1;
}

void disown(Node* node) noexcept {
  if (node->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) delete node;
}

/// The rest stays for as long as a WeakNode knows it.
[[gnu::noinline]] void hollow_out(Node* node) noexcept {
  node->buffer.reset(), node->failure.reset(), node->loan.reset();
  node->watchers.reset(), node->body.reset(), node->ragged.reset(), node->duals.clear();
  disown(node);
}

// A chain of half a million nodes is freed with no recursion and no allocation.
[[gnu::noinline, gnu::flatten]] void destroy(Node* node) noexcept {
  node->next_dead = nullptr;
  while (node != nullptr) {
    Node* next = node->next_dead;
    for (Node* operand : node->operands) {
      if (drop_reference(operand)) operand->next_dead = std::exchange(next, operand);
    }
    if (node->has_weak.load(std::memory_order_relaxed)) {
      hollow_out(node);
    } else {
      delete node;
    }
    node = next;
  }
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

void release(Node* node) noexcept {
  if (drop_reference(node)) destroy(node);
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

}  // namespace weft::detail

namespace weft {

using detail::Handle;

Array::Array(const Array& other)
    : node_(other.node_ != nullptr ? Handle::retain(*other.node_) : nullptr) {}

namespace {

[[noreturn, gnu::cold]] void refuse_length() {
  throw TraceError(
      "an axis has a length that is known only at run time, which this operation cannot take. For "
      "its value write axis_length(x, axis); or work on the whole array, with where(condition, a, "
      "b)");
}

const detail::Node& fixed(const Array& x) {
  const detail::Node& node = Handle::node(x);
  if (node.ragged) refuse_length();
  return node;
}

}  // namespace

Shape Array::shape() const { return fixed(*this).shape; }
std::int64_t Array::shape(detail::Int axis) const {
  const detail::Node& node = Handle::node(*this);
  const std::int64_t extent = node.shape[axis];
  if (node.ragged && node.ragged->lengths[axis < 0 ? axis + ndim() : axis.value]) refuse_length();
  return extent;
}
std::int64_t Array::size() const { return fixed(*this).size; }
int Array::ndim() const { return static_cast<int>(Handle::node(*this).shape.size()); }
DType Array::dtype() const { return Handle::node(*this).dtype; }

}  // namespace weft
