// Turns graph nodes into a kernel, by composing index functions.
//
// A lazy value is a function from a point to a number. Views and gathers rewrite the point, and so
// cost nothing; a node that is stored is a load. Lowering decides nothing: it reports what it did
// with each node, and the cost model weighs that.
#pragma once

#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "ir/fusion/rules.hpp"
#include "ir/graph/order.hpp"
#include "ir/kernel/builder.hpp"

namespace weft::ir {

/// How the axes of a kernel's domain become the axes of its grid. Those of extent 1 are left out.
struct Grid {
  std::vector<std::vector<int>> groups;  ///< the domain's axes that each grid axis runs over
  std::vector<int> unrolled;             ///< short ones, with a set of effects for each position
};

/// A node, computed at one point.
struct Use {
  NodeId node;
  ValueId value;
  double share;           ///< of its loop's steps that need it: less than 1 inside a concatenation
  bool gathered = false;  ///< of a reduction: its point comes from an array of indices
};

struct Lowered {
  Kernel kernel;
  std::vector<NodeId> buffers, numbers, checks;  ///< the node behind each argument
  std::vector<Use> uses;
  std::vector<Use> folds;         ///< the node behind each reduction and scan of the kernel
  std::vector<NodeId> refused;    ///< reductions and scans at points where they cannot be computed
  bool reads_own_output = false;  ///< at another point than the one being written
  /// Small matrices that are factorised anew for each element, and the axes that run over those.
  std::vector<NodeId> repeated_matrices{};
  AxisSet within_matrices = 0;
  /// Of a scatter: it reads no element of its old target that it may have written by then.
  bool spares_target = false;
};

/// The points for which a kernel computes `root`: its own, or the updates or the mask behind it.
const Extents& domain_of(const Graph& graph, NodeId root);
/// The one with the most axes. The others' are its first ones.
const Extents& domain_of(const Graph& graph, std::span<const NodeId> roots);

/// The array that this operand of a scatter or a loop is a copy of, or `none` if it is no copy.
NodeId original_of(const Graph& graph, NodeId target);
/// The same for a scatter's target, and `none` for any other node.
NodeId old_target_of(const Graph& graph, const Node& scatter);

/// One kernel as it is built, and what the primitives' rules may ask of it.
class Lowering {
 public:
  /// Where a value is needed: everywhere, or in one piece of a concatenation.
  struct Region {
    ValueId guard = none;
    double share = 1;
  };

  /// The roots are in the graph's order. One is refused if it lacks an axis of the grid.
  Lowering(const Graph& source, const std::vector<bool>& stored, std::span<const NodeId> roots)
      : graph(source), stored_(stored), roots_(roots) {}

  Lowered run(const Grid& grid);
  virtual ~Lowering() = default;

  /// A node's element at a point: a load if the node is stored, and otherwise its formula.
  ValueId at(NodeId id, const Point& point);
  ValueId at(NodeId id, const Point& point, Region narrower);
  /// The same at a point of a larger shape that the node broadcasts to.
  ValueId broadcast(NodeId id, const Point& point);
  /// The point of `shape` that these arrays, one for each axis, hold at `point`.
  Point positions(std::span<const NodeId> arrays, const Extents& shape, const Point& point);
  /// The value of the limit on this axis of what the node runs over, or `none`.
  ValueId limit(const Node& node, int axis);
  /// Whether a reduction or a scan is to be written out as plain arithmetic.
  virtual bool unrolls(const Fold& fold) const { return fold.unrolls; }
  Effect store(const Node& root, const Point& point);
  /// The row-major position of a point of its target that a scatter writes to.
  ValueId target_index(const Node& scatter, const Point& point);

  // These give the kernel's argument for a node.
  int buffer(const Node& stored);
  int table(const Node& stored);  ///< a buffer that may be read anywhere
  int number(const Node& number);
  int check(const Node& check);

  /// Notes that this value of the kernel is a reduction or a scan of the node's.
  void note_fold(const Node& node, ValueId fold, bool gathered);
  /// Notes that all of a small matrix is computed for one element, which these axes choose.
  void note_repeated_matrix(const Node& node, AxisSet axes);
  /// A stand-in for a node that cannot be computed at this point, and so will have to be stored.
  ValueId refuse(const Node& node, const Point& point);

  Region region() const { return region_; }

  const Graph& graph;
  KernelBuilder build;

 protected:
  /// What `at` gives, the first time that it is asked.
  virtual ValueId compute(NodeId id, const Point& point);
  ValueId load(NodeId id, const Point& point);
  Lowered finish();

  Region region_;

 private:
  NodeId id_of(const Node& node) const { return static_cast<NodeId>(&node - graph.nodes.data()); }
  void describe_scatter(const Node& node, const Grid& grid);
  bool spares_target(const Node& scatter) const;
  bool may_meet(const Index& a, const Index& b) const;

  const std::vector<bool>& stored_;
  std::span<const NodeId> roots_;
  NodeId old_target_ = none;
  std::vector<Point> target_reads_, target_writes_;
  bool searches_target_ = false;
  Lowered result_;
  std::map<std::tuple<NodeId, ValueId, Point>, ValueId> known_;
};

}  // namespace weft::ir
