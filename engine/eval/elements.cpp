#include "engine/eval/elements.hpp"

#include <algorithm>
#include <utility>

#include "engine/bundles/recording.hpp"

namespace weft::engine {
namespace {

using detail::Node;

bool is_pending_and_unclaimed(const Node& node) {
  return !node.evaluated.load(std::memory_order_relaxed) && node.claim == 0;
}

}  // namespace

void try_store(Node& store) {
  GraphLock lock(store.locks);
  if (!is_pending_and_unclaimed(store)) return;
  Node& target = *store.operands[0];
  if (target.references.load(std::memory_order_acquire) > 1 || target.buffer.use_count() > 1)
    return;
  const std::optional<std::uint64_t> bits = known_bits(*store.operands[1]);
  if (!bits) return;
  copy_element(target.buffer->data() + store.bits * itemsize(store.dtype), &*bits, store.dtype);
  const detail::Operands operands = detail::materialise(store, std::move(target.buffer), nullptr);
  lock.unlock();
  std::ranges::for_each(operands, detail::release);
}

void evaluate_if_single(Node& node) {
  store_at_once(node);
  if (!node.is_single_number || node.place != runtime::on_host || node.watchers ||
      node.evaluated.load(std::memory_order_acquire))
    return;
  auto buffer = std::make_shared<runtime::Buffer>(node.bytes());
  copy_element(buffer->data(), &node.bits, node.dtype);
  if (const GraphLock lock(node.locks); is_pending_and_unclaimed(node))
    detail::materialise(node, std::move(buffer), nullptr);
}

void record_op(ir::Op op, DType operand, DType result) {
  ir::Graph graph{primitive::rules_of};
  ir::Node node{ir::Primitive::elementwise, result, {}, {}, {}, op, {}, {.output = true}};
  for (int k = 0; k < info(op).operands; ++k) {
    const bool is_condition = op == ir::Op::select && k == 0;
    node.operands.push_back(graph.add({ir::Primitive::input, is_condition ? bool_ : operand}));
  }
  graph.add(std::move(node));
  record(graph, {}, 0);
}

}  // namespace weft::engine
