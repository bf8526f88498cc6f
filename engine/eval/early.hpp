// Evaluates part of a pending graph before it is asked for, when it has grown too deep or keeps too
// much memory alive. The rule depends only on the graph, so a loop meets the same plans again.
#pragma once

#include <algorithm>
#include <span>

#include "engine/eval/elements.hpp"
#include "engine/graph/node.hpp"

namespace weft::engine {

inline constexpr std::int32_t most_depth = 200;
inline constexpr std::int64_t most_pinned = std::int64_t{64} << 20;

/// How often these limits have had this thread evaluate.
inline thread_local constinit std::uint32_t forced_cuts = 0;

/// For a node whose estimates pass one of these.
void evaluate_if_due(detail::Node& node);

/// Whether it reads borrowed memory, and its value would be frozen in an open trace.
bool must_stay_pending(detail::Node& node);

/// Whether it is safe to evaluate a node that the program is not using. It is not if that reads
/// borrowed memory which may be gone, or which an open trace is to read at each call. Such a node
/// is left for when it is next an operand.
bool may_evaluate_unused(detail::Node& node);

/// Sets a new node's estimates from its operands, having evaluated those that are due. The node
/// itself never is: its operands still have their handles, so it could not reuse their memory.
inline void account_for_operands(detail::Node& node) {
  constexpr auto relaxed = std::memory_order_relaxed;
  std::int32_t depth = 0;
  std::int64_t pinned = 0, footprint = ir::needs_memory(node.kind) ? node.size : 0;
  for (detail::Node* operand : node.operands) {
    store_at_once(*operand);
    if (operand->depth.load(relaxed) >= most_depth || operand->pinned.load(relaxed) > most_pinned)
      evaluate_if_due(*operand);
    depth = std::max(depth, operand->depth.load(relaxed) + 1);
    pinned = std::min(pinned + operand->pinned.load(relaxed), std::int64_t{1} << 60);
    footprint = std::max(footprint, operand->footprint.load(relaxed));
  }
  node.depth.store(depth, relaxed);
  node.pinned.store(pinned, relaxed);
  node.footprint.store(footprint, relaxed);
}

/// Sets the depths under these anew, after a part of their graph has been evaluated. A walk goes by
/// them, so the graph then has the key of one that was built afterwards.
void refresh_depths(std::span<detail::Node* const> roots);

/// Sets them from one operand, and evaluates nothing.
void inherit_estimates(detail::Node& node, const detail::Node& operand);

}  // namespace weft::engine
