#include "engine/eval/early.hpp"

#include <algorithm>
#include <array>

#include "engine/eval/elements.hpp"
#include "engine/eval/evaluation.hpp"
#include "engine/graph/walk.hpp"
#include "engine/graph/watcher.hpp"

namespace weft::engine {
namespace {

constexpr std::int32_t most_depth = 200;
constexpr std::int64_t most_pinned = std::int64_t{64} << 20;
constexpr auto relaxed = std::memory_order_relaxed;

/// The bytes of the inputs that nothing but this node's graph keeps alive.
std::int64_t bytes_pinned_by(Node& node) {
  const GraphLock lock(node.locks);
  const Walk walk(std::array{&node}, std::pmr::new_delete_resource());
  std::int64_t bytes = 0;
  for (const Walk::Visit& visit : walk.visits) {
    const Node& input = *visit.node;
    if (input.buffer && !visit.is_live_out() && input.buffer.use_count() == 1)
      bytes += input.bytes();
  }
  return bytes;
}

bool is_due(Node& node) {
  if (node.depth.load(relaxed) < most_depth && node.pinned.load(relaxed) <= most_pinned)
    return false;
  if (transforms::is_traced(node)) return false;
  if (node.evaluated.load(relaxed) || !ir::may_store(node.size, node.footprint.load(relaxed)))
    return false;
  if (node.depth.load(relaxed) >= most_depth) return true;
  const std::int64_t pinned = bytes_pinned_by(node);
  node.pinned.store(pinned, relaxed);
  return pinned > std::max(most_pinned, 4 * node.bytes());
}

}  // namespace

void account_for_operands(Node& node) {
  std::int32_t depth = 0;
  std::int64_t pinned = 0, footprint = 0;
  for (Node* operand : node.operands) {
    if (operand->is_single_store) store_at_once(*operand);
    if (is_due(*operand)) compute(std::array{operand});
    depth = std::max(depth, operand->depth.load(relaxed) + 1);
    pinned = std::min(pinned + operand->pinned.load(relaxed), std::int64_t{1} << 60);
    footprint = std::max(footprint, operand->footprint.load(relaxed));
  }
  node.depth.store(depth, relaxed);
  node.pinned.store(pinned, relaxed);
  node.footprint.store(ir::needs_memory(node.kind) ? std::max(footprint, node.size) : footprint,
                       relaxed);
}

void inherit_estimates(Node& node, const Node& operand) {
  node.depth.store(operand.depth.load(relaxed) + 1, relaxed);
  node.pinned.store(operand.pinned.load(relaxed), relaxed);
  node.footprint.store(
      std::max(operand.footprint.load(relaxed), ir::needs_memory(node.kind) ? node.size : 0),
      relaxed);
}

}  // namespace weft::engine
