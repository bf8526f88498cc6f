// What the passes ask of a primitive. Each one's answers are in engine/primitives/.
#pragma once

#include <string>
#include <vector>

#include "ir/kernel/index.hpp"

namespace weft::ir {

class Lowering;

class Rules {
 public:
  /// The node's element at `point`, as a value of the kernel that is being built.
  virtual ValueId lower(Lowering& to, const Node& node, const Point& point) const = 0;
  /// What a kernel that stores the node does at each point of its domain.
  virtual Effect write(Lowering& to, const Node& node, const Point& point) const;

  /// What the node does, in a word or two: "exp", "reduce add".
  virtual std::string label(const Node& node) const { return std::string(name_of(node.kind)); }
  virtual Fault verify(const Graph& /*graph*/, const Node& /*node*/) const { return nullptr; }
  /// A better node with the same value. `graph` holds the operands, which are simplified already.
  virtual Node simplify(const Graph& /*graph*/, Node node) const { return node; }
  /// The elementwise nodes and reductions that the library makes in its place at other sizes.
  /// Each of their operands is 0, and stands for an array of their own dtype.
  virtual std::vector<Node> substitutes(const Node& /*node*/) const { return {}; }

 protected:
  ~Rules() = default;
};

/// For a primitive that is read from memory, or that simplifying removes.
class NoFormula : public Rules {
 public:
  ValueId lower(Lowering& to, const Node& node, const Point& point) const final;

 protected:
  ~NoFormula() = default;
};

}  // namespace weft::ir
