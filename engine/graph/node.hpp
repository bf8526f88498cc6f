// A node of the pending graph: what an Array refers to.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <weft/array.hpp>

#include "engine/graph/inline_list.hpp"
#include "engine/graph/locks.hpp"
#include "engine/graph/node_pool.hpp"
#include "engine/graph/primitives.hpp"
#include "ir/graph/primitive.hpp"
#include "runtime/memory/buffer.hpp"

namespace weft::engine {

/// The place of what is made from C++ numbers and iotas alone. See engine/graph/place.hpp.
inline constexpr int anywhere = -2;

class Loan;
struct DeferredError;
/// The IndexError that belongs to an array, if there is one. See engine/eval/index_error.hpp.
using Failure = std::shared_ptr<const DeferredError>;

}  // namespace weft::engine

namespace weft::detail {

class Watcher;
using Watchers = std::vector<std::shared_ptr<Watcher>>;

/// What `jvp` knows of an array. Only handles keep such a node alive, since what is made from it
/// refers to `primal` instead. So a tangent lives just as long as the program can use it.
struct Dual {
  std::uint64_t level = 0;  ///< of the transform; 0 once that has ended
  Array primal, tangent;
  std::optional<Array> selected;  ///< see transforms::Differential
};

/// An array of a traced function with axes whose lengths are known only at run time. Its node is no
/// operand: what is made from it is made from `padded`. See engine/operands/ragged.hpp.
struct Ragged {
  Array padded;
  std::vector<std::optional<Array>> lengths;  ///< by axis, as 0-d int64
};

/// Guards every Dual against the end of its transform.
inline constexpr engine::LockSet duals_lock = 1;

/// Counted references to a node's operands, which `release` drops.
using Operands = InlineList<Node*, 3>;
using Attributes = InlineList<std::int64_t, 12>;

/// How a node depends on the variables of a loop, or that it is the value of one.
enum class StateUse : std::uint8_t { none, pointwise, other, assigned };

/// Once evaluated, a node is an input: it has a buffer and no operands. That change is made under
/// its `locks`, so its kind, operands, attributes and buffer are read under them too, or after
/// seeing `evaluated`.
struct Node {
  [[gnu::always_inline]] Node(ir::Primitive kind, DType dtype, const Shape& shape,
                              std::int64_t size)
      : kind(kind), dtype(dtype), locks(node_pool.lock()), size(size), shape(shape) {}

  static void* operator new(std::size_t bytes) { return node_pool.take(bytes); }
  static void operator delete(void* memory) noexcept { node_pool.give_back(memory); }

  std::int64_t bytes() const { return size * itemsize(dtype); }

  std::atomic<std::uint32_t> references = 1;
  std::atomic<bool> evaluated = false;
  ir::Primitive kind;
  const DType dtype;
  ir::Op op = ir::Op::cast;
  ir::Combine combine = ir::Combine::add;
  bool recomputed = false;    ///< see ir::Liveness
  bool weak = false;          ///< see engine/operands/numbers.hpp
  bool weakly_typed = false;  ///< it is promoted as a weak number is, but has no value on the host
  /// Set as it is made. Its buffer is there too, unless it is empty or may be `anywhere`.
  std::int8_t place = engine::anywhere;
  // For engine/eval/elements.hpp.
  bool is_single_number = false;  ///< `bits` is its one element, evaluated or not
  bool is_single_store = false;   ///< it puts a known element at the offset `bits`
  engine::LockSet locks;          ///< set as it is made
  std::uint32_t claim = 0;        ///< not 0 while some thread is computing it

  // Estimates, for early evaluation.
  std::atomic<std::int32_t> depth = 0;
  std::atomic<std::int64_t> pinned = 0;     ///< bytes under it; shared ones count many times
  std::atomic<std::int64_t> footprint = 0;  ///< see ir::may_store

  // For engine/eval/loops.hpp.
  std::atomic<StateUse> state_use = StateUse::none;
  std::atomic<bool> has_weak = false;     ///< a WeakNode has referred to it
  std::atomic<std::uint32_t> owners = 1;  ///< of its memory: each WeakNode, and the references

  Node* next_dead = nullptr;  ///< for `release`

  const std::int64_t size;
  const Shape shape;
  Operands operands;
  std::uint64_t bits = 0;                        ///< of a number
  std::unique_ptr<primitive::CheckSite> site;    ///< of a check
  std::shared_ptr<const transforms::Body> body;  ///< the graph that it owns, if any
  std::unique_ptr<const Ragged> ragged;
  std::vector<std::shared_ptr<Dual>> duals;  ///< for each `jvp` that follows it
  std::shared_ptr<const Watchers> watchers;  ///< set as it is made; null outside transforms
  std::shared_ptr<engine::Loan> loan;  ///< of what `borrow` gives, which `eval` leaves as it is

  std::shared_ptr<runtime::Buffer> buffer;
  engine::Failure failure;
  Attributes attributes;
};

/// The way between an Array and its node.
struct Handle {
  static Node& node(const Array& x) { return x.node_ != nullptr ? *x.node_ : empty_node(); }
  /// Takes over one reference.
  static Array adopt(Node* node) {
    Array x;
    x.node_ = node;
    return x;
  }
  /// Null for a default or moved-from array.
  static Node* held(const Array& x) { return x.node_; }
  /// An assignment that is no step of a loop. Gives the old value.
  static Array exchange(Array& x, Array&& value) {
    return adopt(std::exchange(x.node_, std::exchange(value.node_, nullptr)));
  }
  static Array to(Node& node) { return adopt(retain(node)); }

  /// Gives up the array's reference, which spares two atomic writes.
  static Node* take(Array x) {
    return x.node_ != nullptr ? std::exchange(x.node_, nullptr) : retain(empty_node());
  }
  static Node* retain(Node& node) {
    node.references.fetch_add(1, std::memory_order_relaxed);
    return &node;
  }

  /// Stands behind a default or moved-from array.
  [[gnu::cold]] static Node& empty_node();
};

/// Knows a node without keeping its operands or its buffer alive. Only its constants and atomics
/// may be read.
class WeakNode {
 public:
  WeakNode() = default;
  explicit WeakNode(Node& node) noexcept;

  const Node* get() const { return node_.get(); }
  bool is_alive() const { return node_ && node_->references.load(std::memory_order_relaxed) > 0; }
  /// Nothing if it has died. Call it under the node's locks.
  std::optional<Array> lock() const;

 private:
  struct Disown {
    void operator()(Node* node) const noexcept;
  };
  std::unique_ptr<Node, Disown> node_;
};

/// The node without its operands.
inline ir::Node form_of(const Node& node) {
  return {
      node.kind, node.dtype,  {node.shape.begin(), node.shape.end()}, {}, ir::dims(node.attributes),
      node.op,   node.combine};
}

/// Turns the node into an input. The caller releases the operands that it gives back.
inline Operands materialise(Node& node, std::shared_ptr<runtime::Buffer>&& buffer,
                            engine::Failure&& failure) noexcept {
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

namespace weft::engine {

/// Lives as long as `x` does.
inline const Shape& shape_of(const Array& x) { return detail::Handle::node(x).shape; }

inline LockSet locks_of(std::span<detail::Node* const> nodes) {
  LockSet locks = 0;
  for (const detail::Node* node : nodes) locks |= node->locks;
  return locks;
}

inline Shape with_extent(Shape shape, int axis, std::int64_t extent) {
  shape.data()[axis] = extent;
  return shape;
}

}  // namespace weft::engine
