// One pass over a pending graph, which gives its nodes in order and its structure as a key.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <span>

#include "engine/graph/node.hpp"
#include "ir/graph/graph.hpp"

namespace weft::engine {

using detail::Node;

/// Valid while the roots' locks are held. It writes to no node.
class Walk {
 public:
  /// Says of a node that the walk is not to go below it.
  using Boundary = std::function<bool(const Node&)>;

  struct Visit {
    /// Whether something outside the graph refers to the node.
    bool is_live_out() const { return node->references.load(std::memory_order_acquire) > uses; }

    Node* node;
    std::uint32_t uses;  ///< as an operand or as a root
    std::uint32_t first_operand, operands;
    bool is_root;
  };

  /// There is a reference for each root.
  explicit Walk(std::span<Node* const> roots, const Boundary& boundary = {});

  /// These give places in `visits`.
  std::span<const int> operands_of(const Visit& visit) const {
    return {edges_.begin() + visit.first_operand, visit.operands};
  }
  int place_of_root(std::size_t root) const { return edges_[root]; }

  /// For a node that has several references.
  bool has(const Node& node) const { return shared_[slot_of(&node)] != ir::none; }

  detail::InlineList<Visit, 64> visits;  ///< operands first

 private:
  std::size_t slot_of(const Node* node) const;
  void grow_table();

  detail::InlineList<int, 128> edges_;
  /// A hash table of the places of the nodes that might be reached again.
  detail::InlineList<int, 32> shared_;
  std::size_t shared_count_ = 0;
};

/// Which roots are to end up in memory.
enum class Wanted : std::uint8_t { all, live_out };

/// The fields of a node that are not lists, in one word.
struct Traits {
  ir::Primitive kind;
  DType dtype;
  ir::Op op;
  ir::Combine combine;
  ir::Liveness liveness;
};

/// In a key, a node is its traits, these counts, and then its shape, operands and attributes. A
/// loop's body counts among its operands: it follows them, and ends with its own length.
struct Counts {
  std::uint16_t rank, attributes;
  std::uint32_t operands;
};

/// All that the passes may know of a graph. They are given the graph that `decode` makes from it,
/// so a plan cannot depend on anything else, such as a number's value.
using Key = detail::InlineList<std::int64_t, 384>;

Key encode(const Walk& walk, Wanted wanted);
Key encode(const ir::Graph& graph);
std::vector<std::int64_t> encode(const ir::LoopBody& body);
/// `variables` is empty, or has what ir::Graph's does for each word of the key.
ir::Graph decode(std::span<const std::int64_t> key, std::span<const int> variables = {});

enum class Word : std::uint8_t { structure, extent, attribute };

/// Calls `visit` with the place and the kind of each word of the key.
void for_each_word(std::span<const std::int64_t> key, auto visit) {
  for (std::size_t next = 0; next < key.size();) {
    const auto counts = std::bit_cast<Counts>(key[next + 1]);
    const auto take = [&](std::size_t count, Word kind) {
      while (count-- > 0) visit(next++, kind);
    };
    take(2, Word::structure), take(counts.rank, Word::extent);
    take(counts.operands, Word::structure), take(counts.attributes, Word::attribute);
  }
}

}  // namespace weft::engine
