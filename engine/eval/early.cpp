#include "engine/eval/early.hpp"

#include <algorithm>
#include <array>

#include "engine/eval/evaluation.hpp"
#include "engine/graph/loans.hpp"
#include "engine/graph/walk.hpp"
#include "engine/graph/watcher.hpp"

namespace weft::engine {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

/// The bytes of the inputs that nothing but this node's graph keeps alive.
std::int64_t bytes_pinned_by(Node& node) {
  const GraphLock lock(node.locks);
  const Walk walk(std::array{&node});
  std::int64_t bytes = 0;
  for (const Walk::Visit& visit : walk.visits) {
    const Node& input = *visit.node;
    if (input.buffer && !visit.is_live_out() && input.buffer.use_count() == 1)
      bytes += input.bytes();
  }
  return bytes;
}

bool reads_borrowed(Node& node, bool (*test)(const runtime::Buffer&)) {
  const GraphLock lock(node.locks);
  return std::ranges::any_of(Walk(std::array{&node}).visits, [&](const Walk::Visit& visit) {
    const runtime::Buffer* const buffer = visit.node->buffer.get();
    return buffer != nullptr && buffer->borrowed() && test(*buffer);
  });
}

bool is_due(Node& node) {
  if (transforms::is_traced(node)) return false;
  if (node.evaluated.load(relaxed) || !ir::may_store(node.size, node.footprint.load(relaxed)))
    return false;
  if (node.depth.load(relaxed) >= most_depth) return true;
  const std::int64_t pinned = bytes_pinned_by(node);
  node.pinned.store(pinned, relaxed);
  return pinned > std::max(most_pinned, 4 * node.bytes());
}

}  // namespace

bool must_stay_pending(Node& node) {
  return transforms::open_traces.load(relaxed) > 0 &&
         reads_borrowed(node, [](const runtime::Buffer&) { return true; });
}

void evaluate_if_due(Node& node) {
  if (!is_due(node)) return;
  if (must_stay_pending(node)) {
    node.depth.store(1, relaxed), node.pinned.store(0, relaxed);  // so that it is seldom asked
  } else {
    ++forced_cuts, compute(std::array{&node});
  }
}

bool may_evaluate_unused(Node& node) {
  if (!must_stay_pending(node) && !(has_stray_readings() && reads_borrowed(node, may_be_gone)))
    return true;
  node.depth.store(most_depth, relaxed);
  return false;
}

void refresh_depths(std::span<Node* const> roots) {
  const GraphLock lock(locks_of(roots));
  const Walk walk(roots);
  for (const Walk::Visit& visit : walk.visits) {
    std::int32_t depth = 0;
    for (const Node* operand : visit.node->operands)
      depth = std::max(depth, operand->depth.load(relaxed) + 1);
    if (visit.operands > 0) visit.node->depth.store(depth, relaxed);
  }
}

void inherit_estimates(Node& node, const Node& operand) {
  node.depth.store(operand.depth.load(relaxed) + 1, relaxed);
  node.pinned.store(operand.pinned.load(relaxed), relaxed);
  node.footprint.store(
      std::max(operand.footprint.load(relaxed), ir::needs_memory(node.kind) ? node.size : 0),
      relaxed);
}

}  // namespace weft::engine
