// The graph that the passes see: the structure of a pending computation, with no data in it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/graph/dim.hpp"
#include "ir/graph/ops.hpp"
#include "ir/graph/primitive.hpp"

namespace weft::ir {

using Extents = std::vector<Dim>;
using NodeId = int;
inline constexpr int none = -1;

std::int64_t product(std::span<const std::int64_t> extents);
Dim product(std::span<const Dim> extents);

/// The plan will serve only these values.
inline std::vector<std::int64_t> pinned(std::span<const Dim> numbers) {
  return {numbers.begin(), numbers.end()};
}
std::vector<std::int64_t> guesses(std::span<const Dim> numbers);
inline Extents dims(std::span<const std::int64_t> numbers) {
  return {numbers.begin(), numbers.end()};
}

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
constexpr Dim divided_up(Dim a, Dim b) { return (a + b - 1) / b; }

/// What the program around an evaluation needs of a node.
struct Liveness {
  bool output = false;      ///< its value must end up in memory
  bool live_out = false;    ///< something outside this graph refers to it
  bool recomputed = false;  ///< an earlier evaluation computed it and did not keep it
  bool reusable = false;    ///< an input whose buffer only this graph refers to
};

struct Node {
  Primitive kind = Primitive::input;
  DType dtype = float32;
  Extents shape{};
  std::vector<NodeId> operands{};
  Extents attributes{};
  Op op = Op::cast;
  Combine combine = Combine::add;
  Liveness liveness{};
  NodeId origin = none;  ///< for an input or a number, its id in the graph given to the passes

  int rank() const { return static_cast<int>(shape.size()); }
  Dim size() const { return product(shape); }
  Dim bytes() const { return size() * itemsize(dtype); }

  // The attributes by name. Each applies to the kinds that ir/graph/primitive.hpp gives it to.
  int axis() const { return static_cast<int>(attributes[0]); }
  bool joins(int axis) const { return (attributes[0] >> axis & 1) != 0; }
  int view_source(std::size_t axis) const { return static_cast<int>(attributes[2 * axis]); }
  Dim view_step(std::size_t axis) const { return attributes[2 * axis + 1]; }
  Dim view_start(std::size_t source) const { return attributes[2 * shape.size() + source]; }
  std::span<const NodeId> scatter_positions() const { return {&operands[0] + 2, shape.size()}; }
  NodeId scatter_mask() const {
    return operands.size() > 2 + shape.size() ? operands.back() : none;
  }
  std::size_t slots() const {
    using enum Primitive;
    return kind == call || kind == checkpoint || kind == custom_vjp ? std::int64_t{attributes[0]}
                                                                    : 0;
  }
  std::size_t routine() const { return attributes[1]; }
  std::span<const Dim> parameters() const { return std::span(attributes).subspan(2); }
};

class Rules;

/// Nodes in an order in which operands come first. No extent is 0.
struct Graph {
  /// The engine supplies these, so that they can stand beside each primitive's derivatives.
  const Rules& (*rules_of)(const Node&);
  std::vector<Node> nodes{};
  /// For each number, the variable that it moves with, or `none`. Empty if none does. The numbers
  /// are each node's extents and then its attributes.
  std::vector<int> variables{};

  int size() const { return static_cast<int>(nodes.size()); }
  const Node& operator[](NodeId id) const { return nodes[id]; }
  Node& operator[](NodeId id) { return nodes[id]; }
  NodeId add(Node node);
};

/// Where the elements of an array lie in a buffer.
struct Strided {
  Dim offset = 0;
  Extents strides{};
};

Strided row_major(const Extents& shape);

/// Where the elements of a view lie, given where those of its operand do.
Strided seen_through(const Node& view, const Strided& operand);

/// Has the plan serve only these short steps of the view, if they vary. They decide its loops.
void fix_short_steps(Node& view);

/// The view of its target that an update writes to.
Node region_of(const Node& update);

bool broadcasts(const Extents& from, const Extents& to);

/// Whether the node only rearranges its first operand's elements, by formula.
bool is_view(const Node& node);

inline bool needs_memory(const Node& node) { return needs_memory(node.kind); }

/// The node under any reshapes and copies of `id`.
NodeId same_elements(const Graph& graph, NodeId id);

/// For each node, the size of the largest array under it. See `may_store`.
std::vector<std::int64_t> footprints(const Graph& graph);

}  // namespace weft::ir
