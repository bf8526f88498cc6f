// The graph that the passes see: the structure of a pending computation, with no data in it.
#pragma once

#include <cstdint>
#include <memory>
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

struct LoopBody;

struct Node {
  Primitive kind = Primitive::input;
  DType dtype = float32;
  Extents shape{};
  std::vector<NodeId> operands{};
  Extents attributes{};
  Op op = Op::cast;
  Combine combine = Combine::add;
  Liveness liveness{};
  /// For an input, its id in the graph given to the passes. For a number, its id in the outermost
  /// graph, or a `counter_origin`.
  NodeId origin = none;
  std::shared_ptr<const LoopBody> body{};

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
    const bool has_slots = kind == call || kind == loop || kind == checkpoint ||
                           kind == custom_vjp || kind == linear_call || kind == linalg;
    return has_slots ? std::int64_t{attributes[0]} : 0;
  }
  Dim most_steps() const { return attributes[1]; }
  LoopTest test() const { return static_cast<LoopTest>(attributes[2].guess()); }
  /// Of a `select`: whether its last operand is known to be the identity of `how`.
  bool fills_with(Combine how) const {
    return !attributes.empty() && (attributes[0] >> static_cast<int>(how) & 1) != 0;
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
  /// By node, and by axis of what its kernel runs over: a node of one element from whose value on
  /// no position matters, or `none`. A reduction's go on with its operand's axes. See
  /// ir/passes/trim.hpp.
  std::vector<std::vector<NodeId>> limits{};
  /// Whether its plan is to run on a GPU, where a loop's state has to fit in a thread's registers.
  bool for_gpu = false;

  int size() const { return static_cast<int>(nodes.size()); }
  const Node& operator[](NodeId id) const { return nodes[id]; }
  Node& operator[](NodeId id) { return nodes[id]; }
  NodeId limit(NodeId id, int axis) const {
    return id < std::ssize(limits) && !limits[id].empty() ? limits[id][axis] : none;
  }
  NodeId add(Node node);
};

/// One step of a loop. Simplifying leaves a loop one operand for each state, which is both its
/// first value and its slot, and moves all numbers from the operands into the graph.
struct LoopBody {
  Graph graph;
  NodeId counter = none, steps = none;  ///< 0-d int64: the steps done so far, and those to take
  std::vector<NodeId> parameters{};     ///< the input for each of the loop's operands
  std::vector<NodeId> outputs{};        ///< the next value of each state

  NodeId state(std::size_t k) const { return parameters[parameters.size() - outputs.size() + k]; }
};

inline constexpr int most_nested_loops = 32;

/// The origin of the counter of a loop inside so many others, and the way back.
constexpr NodeId counter_origin(int depth) { return -2 - depth; }
constexpr int depth_of_counter(NodeId origin) { return -2 - origin; }

/// How many checks the node is, or has in its body.
int count_checks(const Node& node);

/// Marks the roots and all that they are computed from.
std::vector<bool> needed_by(const Graph& graph, std::span<const NodeId> roots);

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
