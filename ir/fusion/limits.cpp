#include "ir/fusion/limits.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "ir/graph/order.hpp"

namespace weft::ir {
namespace {

constexpr int most_pairs = 300, most_loads = 48, most_numbers = 64, most_folds = 12;
/// Lowering recurses once for each node of a chain, on the caller's stack.
constexpr int most_depth = 80;
/// Storing fewer elements costs less than another kernel does.
constexpr std::int64_t least_costly_store = 4096;

/// A node, and a hash of the views between it and the root: a stand-in for its index function.
using Pair = std::pair<NodeId, std::uint64_t>;

/// What lies under a small matrix is computed once, however that is read. It has a path for each
/// row, and these are the least paths but 0.
bool is_under_matrix(std::uint64_t path) { return path > 0 && path <= most_small_side; }

/// All that a kernel would compute for one node.
struct Cone {
  std::vector<Pair> pairs;  ///< sorted
  int depth = 0;
};

std::uint64_t mix(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9e37'79b9'7f4a'7c15 + 1;
  return hash ^ hash >> 29;
}

/// Of a view that only shifts the index: a hash that adds up as the shifts do.
std::optional<std::uint64_t> shift_of(const Graph& graph, const Node& node) {
  if (node.kind != Primitive::view || graph[node.operands[0]].rank() != node.rank()) return {};
  std::uint64_t hash = 0;
  for (int axis = 0; axis < node.rank(); ++axis) {
    const Dim start = node.view_start(axis);
    if (!node.attributes[2 * std::size_t(axis)].is(axis) || !node.view_step(axis).is(1) ||
        start.varies())
      return {};
    hash += start.guess() * mix(1, axis + 2);
  }
  return hash;
}

/// One hash for each index at which the node reads this operand; 0 for its own index.
std::vector<std::uint64_t> readings(const Graph& graph, NodeId id, std::size_t operand) {
  const Node& node = graph[id];
  if (node.kind == Primitive::reduce || node.kind == Primitive::scan) {
    const Fold fold = fold_of(graph, node);
    if (fold.unrolls) {
      std::vector<std::uint64_t> hashes;
      for (int k = 0; k < fold.length; ++k) hashes.push_back(mix(node.attributes[0], k));
      return hashes;
    }
    if (fold.inner == 1) return {0};  // all loops over a row share its axis
  } else if (node.kind == Primitive::concatenate ||
             (node.kind == Primitive::gather && operand == 0)) {
    return {mix(id, operand)};
  } else if (!is_view(node)) {
    return {0};
  }
  std::uint64_t hash = mix(0, static_cast<std::uint64_t>(node.kind));
  for (const Dim word : node.attributes)
    hash = mix(hash, word.guess() + (std::int64_t{word.formula()} << 48));
  for (const Dim word : node.shape)
    hash = mix(hash, word.guess() + (std::int64_t{word.formula()} << 48));
  return {hash};
}

class Limiter {
 public:
  Limiter(const Graph& graph, Cuts& cuts)
      : graph_(graph), cuts_(cuts), cones_(graph.size()), footprints_(footprints(graph)) {}

  void visit(NodeId id) {
    for (measure(id); exceeds(cones_[id]); measure(id)) {
      const NodeId heaviest = heaviest_operand(id);
      if (heaviest == none) return;
      const NodeId waist = waist_under(heaviest, cones_[id]);
      cuts_.store(waist, Cut::too_large);
      if (waist != heaviest) measure_between(waist, id);
    }
  }

 private:
  Cone cone_of(NodeId id) {
    if (cuts_.stored[id]) return {{{id, 0}}, 0};
    if (is_view(graph_[id])) measure(id);  // what is under it may have been stored since
    return cones_[id];
  }

  void measure(NodeId id) {
    Cone cone{{{id, graph_[id].kind == Primitive::small_matrix ? 1 : 0}}, 0};
    for (std::size_t k = 0; k < graph_[id].operands.size(); ++k) {
      const Cone inner = cone_of(graph_[id].operands[k]);
      cone.depth = std::max(cone.depth, inner.depth + 1);
      if (graph_[id].kind == Primitive::small_matrix) {
        for (const auto& [node, path] : inner.pairs) {
          const std::int64_t rows = graph_[node].kind == Primitive::number
                                        ? 1
                                        : graph_[graph_[id].operands[0]].shape.end()[-2].guess();
          for (std::int64_t row = 1; row <= rows; ++row) cone.pairs.emplace_back(node, row);
        }
        continue;
      }
      const std::optional<std::uint64_t> shift = shift_of(graph_, graph_[id]);
      for (const std::uint64_t reading : shift ? std::vector{*shift} : readings(graph_, id, k)) {
        for (const auto& [node, path] : inner.pairs) {
          const bool same =
              reading == 0 || graph_[node].kind == Primitive::number || is_under_matrix(path);
          cone.pairs.emplace_back(node, same ? path : shift ? path + reading : mix(path, reading));
        }
      }
    }
    std::ranges::sort(cone.pairs);
    cone.pairs.erase(std::unique(cone.pairs.begin(), cone.pairs.end()), cone.pairs.end());
    cones_[id] = std::move(cone);
  }

  void measure_between(NodeId low, NodeId high) {
    NodeId last = low;
    for (const auto& [id, path] : cones_[high].pairs) {
      if (id > last && id < high) measure(last = id);
    }
  }

  /// `x`, or a much smaller node under it that still carries a good part of the cone. So the
  /// factors of a product that broadcasts are stored, or the result of a reduction, and not what is
  /// between.
  NodeId waist_under(NodeId x, const Cone& cone) const {
    const auto carries_enough = [&](NodeId y) {
      const auto is_under = [&](const Pair& pair) {
        return std::ranges::binary_search(cones_[y].pairs, pair.first, {}, &Pair::first);
      };
      return cones_[y].pairs.size() > 8 &&
             4 * std::ranges::count_if(cone.pairs, is_under) >= std::ssize(cone.pairs);
    };
    NodeId waist = x;
    for (NodeId y = heaviest_operand(x); y != none && carries_enough(y); y = heaviest_operand(y)) {
      if (2 * graph_[y].size().guess() <= graph_[waist].size().guess() &&
          graph_[waist].size().guess() >= least_costly_store)
        waist = y;
    }
    return waist;
  }

  bool exceeds(const Cone& cone) const {
    int loads = 0, buffers = 0, numbers = 0, folds = 0;
    NodeId previous = none;
    for (const auto& [id, path] : cone.pairs) {
      const Primitive kind = graph_[id].kind;
      if (cuts_.stored[id]) {
        ++loads;
        buffers += id != previous ? 1 : 0;
      } else if (kind == Primitive::number) {
        ++numbers;
      } else if (kind == Primitive::reduce || kind == Primitive::scan ||
                 kind == Primitive::small_matrix) {
        folds += id != previous ? 1 : 0;
      }
      previous = id;
    }
    return std::ssize(cone.pairs) > most_pairs || cone.depth > most_depth || loads > most_loads ||
           buffers >= most_buffers || numbers > most_numbers || folds > most_folds;
  }

  /// The operand whose storing helps most, or `none`. It looks through all views but small slices.
  NodeId heaviest_operand(NodeId id) const {
    NodeId heaviest = none;
    std::pair<bool, std::size_t> most;
    for (NodeId x : graph_[id].operands) {
      while (!cuts_.stored[x] && is_view(graph_[x])) {
        const NodeId under = graph_[x].operands[0];
        if (graph_[under].size().guess() > 2 * graph_[x].size().guess() ||
            cones_[under].depth == 0 || cuts_.stored[under]) {
          break;
        }
        x = under;
      }
      if (cuts_.stored[x] || graph_[x].operands.empty()) continue;
      const std::size_t pairs = cones_[x].pairs.size();
      const bool worthwhile = may_store(graph_[x].size().guess(), footprints_[x]) && pairs > 8;
      if (const std::pair weight{worthwhile, pairs}; weight > most) {
        most = weight;
        heaviest = x;
      }
    }
    return heaviest;
  }

  const Graph& graph_;
  Cuts& cuts_;
  std::vector<Cone> cones_;
  std::vector<std::int64_t> footprints_;
};

}  // namespace

void cut_to_size(const Graph& graph, Cuts& cuts) {
  Limiter limiter(graph, cuts);
  for (NodeId id = 0; id < graph.size(); ++id) limiter.visit(id);
}

}  // namespace weft::ir
