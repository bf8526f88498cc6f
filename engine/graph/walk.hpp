// One pass over a pending graph, which gives its nodes in order and its structure as a key.
#pragma once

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

/// All that the passes may know of a graph. They are given the graph that `decode` makes from it,
/// so a plan cannot depend on anything else, such as a number's value.
using Key = std::pmr::vector<std::int64_t>;

Key encode(const Walk& walk, std::span<Node* const> roots, std::pmr::memory_resource* memory);
Key encode(const ir::Graph& graph);
ir::Graph decode(std::span<const std::int64_t> key);

}  // namespace weft::engine
