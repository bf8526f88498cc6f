// One pass over a pending graph, which gives its nodes in order and its structure as a key.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <memory_resource>
#include <mutex>
#include <span>
#include <vector>

#include "engine/graph/node.hpp"
#include "ir/graph/graph.hpp"

namespace weft::engine {

using detail::Node;

/// Guards the shape of all pending graphs. It is held to walk one and to record results, and never
/// while planning, compiling, allocating or running.
std::unique_lock<std::mutex> lock_graphs();

/// How many times this process and its ancestors have forked.
std::uint32_t fork_count();

/// Valid while the lock is held.
struct Walk {
  /// Says of a node that the walk is not to go below it.
  using Boundary = std::function<bool(const Node&)>;

  Walk(std::span<Node* const> roots, std::pmr::memory_resource* memory,
       const Boundary& boundary = {});

  /// Whether something outside the graph refers to the node at this position.
  bool is_live_out(std::size_t position) const {
    return nodes[position]->references.load(std::memory_order_acquire) > uses[position];
  }

  bool has(const Node& node) const {
    return std::cmp_less(node.position, nodes.size()) && nodes[node.position] == &node;
  }

  std::pmr::vector<Node*> nodes;  ///< operands first; each node's `position` is its place here
  std::pmr::vector<std::uint32_t> uses;
};

/// The fields of a node that are not lists, in one word.
struct Traits {
  ir::Primitive kind;
  DType dtype;
  ir::Op op;
  ir::Combine combine;
  ir::Liveness liveness;
};

/// In a key, a node is its traits, these counts, and then its shape, operands and attributes.
struct Counts {
  std::uint16_t rank, attributes;
  std::uint32_t operands;
};

/// All that the passes may know of a graph. They are given the graph that `decode` makes from it,
/// so a plan cannot depend on anything else, such as a number's value.
using Key = std::pmr::vector<std::int64_t>;

Key encode(const Walk& walk, std::span<Node* const> roots, std::pmr::memory_resource* memory);
Key encode(const ir::Graph& graph);
/// `variables` is empty, or has what ir::Graph's does for each word of the key.
ir::Graph decode(std::span<const std::int64_t> key, std::span<const int> variables = {});

/// Calls `visit` on the place of each word of the key that is no extent and no attribute.
void for_each_structural(std::span<const std::int64_t> key, auto visit) {
  for (std::size_t next = 0; next < key.size();) {
    const auto counts = std::bit_cast<Counts>(key[next + 1]);
    visit(next), visit(next + 1);
    next += 2 + counts.rank;
    for (std::uint32_t k = 0; k < counts.operands; ++k) visit(next++);
    next += counts.attributes;
  }
}

}  // namespace weft::engine
