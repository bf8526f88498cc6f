#include "engine/graph/walk.hpp"

#include <pthread.h>

#include <algorithm>
#include <bit>

namespace weft::engine {
namespace {

constinit std::mutex graphs;
constinit std::uint64_t walks = 0;
constinit std::uint32_t forks = 0;

/// The walk's order is the order of the kernels. Taking a long chain first computes each thing that
/// hangs off it just when the chain needs it, so that few are alive at once.
constexpr std::int32_t least_long_chain = 18;

std::int32_t depth_of(const Node* node) { return node->depth.load(std::memory_order_relaxed); }

template <class Out>
Out write(Out next, Traits traits, const auto& shape, const auto& operands, const auto& attributes,
          auto position_of) {
  *next++ = std::bit_cast<std::int64_t>(traits);
  *next++ = std::bit_cast<std::int64_t>(Counts{static_cast<std::uint16_t>(shape.size()),
                                               static_cast<std::uint16_t>(attributes.size()),
                                               static_cast<std::uint32_t>(operands.size())});
  for (const std::int64_t extent : shape) *next++ = extent;
  for (const auto& operand : operands) *next++ = position_of(operand);
  for (const std::int64_t attribute : attributes) *next++ = attribute;
  return next;
}

}  // namespace

std::unique_lock<std::mutex> lock_graphs() {
  [[maybe_unused]] static const int registered = pthread_atfork(
      [] { graphs.lock(); }, [] { graphs.unlock(); }, [] { ++forks, graphs.unlock(); });
  return std::unique_lock(graphs);
}

std::uint32_t fork_count() { return forks; }

Walk::Walk(std::span<Node* const> roots, std::pmr::memory_resource* memory,
           const Boundary& boundary)
    : nodes(memory), uses(memory) {
  struct Visit {
    Node* node;
    std::size_t next;
  };
  constexpr std::size_t usual = 32;
  std::pmr::vector<Visit> open(memory);
  open.reserve(usual), nodes.reserve(usual), uses.reserve(usual);
  const std::uint64_t walk = ++walks;
  for (Node* root : roots) {
    if (root->walk != walk) open.push_back({root, 0});
    while (!open.empty()) {
      auto& [node, next] = open.back();
      const std::span<Node*> operands =
          boundary && boundary(*node) ? std::span<Node*>() : node->operands.all();
      if (depth_of(node) >= least_long_chain && next == 0 && !operands.empty()) {
        if (Node* const first = std::ranges::max(operands, {}, depth_of); first->walk != walk) {
          open.push_back({first, 0});
          continue;
        }
      }
      while (next < operands.size() && operands[next]->walk == walk)
        ++uses[operands[next++]->position];
      if (next < operands.size()) {
        open.push_back({operands[next], 0});
        continue;
      }
      node->walk = walk;
      node->position = static_cast<std::int32_t>(nodes.size());
      nodes.push_back(node);
      uses.push_back(0);
      open.pop_back();
    }
  }
}

Key encode(const Walk& walk, std::span<Node* const> roots, std::pmr::memory_resource* memory) {
  std::size_t words = 0;
  for (Node* node : walk.nodes) {
    words += 2 + node->shape.size() + node->operands.all().size() + node->attributes.size();
  }
  std::pmr::vector<char> is_root(walk.nodes.size(), memory);
  for (const Node* root : roots) is_root[root->position] = 1;

  Key key(words, memory);
  std::int64_t* next = key.data();
  for (std::size_t position = 0; position < walk.nodes.size(); ++position) {
    Node& node = *walk.nodes[position];
    Traits traits{node.kind, node.dtype, node.op, node.combine, {}};
    if (node.kind == ir::Primitive::input) {
      traits.op = {}, traits.combine = {};
      traits.liveness.reusable =
          !walk.is_live_out(position) && !node.buffer->borrowed() && node.buffer.use_count() == 1;
    } else {
      traits.liveness = {is_root[position] != 0, walk.is_live_out(position), node.recomputed,
                         false};
    }
    next = write(next, traits, node.shape, node.operands.all(), node.attributes,
                 [](const Node* operand) { return operand->position; });
  }
  return key;
}

Key encode(const ir::Graph& graph) {
  Key key;
  for (const ir::Node& node : graph.nodes) {
    write(std::back_inserter(key), {node.kind, node.dtype, node.op, node.combine, node.liveness},
          node.shape, node.operands, node.attributes, std::identity());
  }
  return key;
}

ir::Graph decode(std::span<const std::int64_t> key, std::span<const int> variables) {
  ir::Graph graph{primitive::rules_of};
  if (!variables.empty()) {
    constexpr int structural = -2;
    graph.variables.assign(variables.begin(), variables.end());
    for_each_structural(key, [&](std::size_t k) { graph.variables[k] = structural; });
    std::erase(graph.variables, structural);
  }
  const auto take = [&](std::size_t count) {
    const std::span words = key.first(count);
    key = key.subspan(count);
    return words;
  };
  while (!key.empty()) {
    const auto traits = std::bit_cast<Traits>(take(1)[0]);
    const auto counts = std::bit_cast<Counts>(take(1)[0]);
    const std::span shape = take(counts.rank), operands = take(counts.operands),
                    attributes = take(counts.attributes);
    graph.add({traits.kind,
               traits.dtype,
               {shape.begin(), shape.end()},
               {operands.begin(), operands.end()},
               {attributes.begin(), attributes.end()},
               traits.op,
               traits.combine,
               traits.liveness});
  }
  return graph;
}

}  // namespace weft::engine
