#include "engine/eval/elements.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <utility>

#include "engine/bundles/recording.hpp"

namespace weft::engine {
namespace {

using detail::Node;

// A copy of a fixed size is one instruction.
void copy_element(void* to, const void* from, DType dtype) {
  if (itemsize(dtype) == 8) {
    std::memcpy(to, from, 8);
  } else {
    std::memcpy(to, from, itemsize(dtype));
  }
}

bool is_pending_and_unclaimed(const Node& node) {
  return !node.evaluated.load(std::memory_order_relaxed) && node.claim == 0;
}

}  // namespace

std::uint64_t bits_at(const Node& node, std::int64_t offset) {
  std::uint64_t bits = 0;
  copy_element(&bits, node.buffer->data() + offset * itemsize(node.dtype), node.dtype);
  return node.dtype == bool_ && bits != 0 ? 1 : bits;
}

void store_at_once(Node& store) {
  if (store.evaluated.load(std::memory_order_acquire)) return;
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
  if (node.is_single_store) return store_at_once(node);
  if (!node.is_single_number || node.place != runtime::on_host || node.watchers ||
      node.evaluated.load(std::memory_order_acquire))
    return;
  auto buffer = std::make_shared<runtime::Buffer>(node.bytes());
  copy_element(buffer->data(), &node.bits, node.dtype);
  if (const GraphLock lock(node.locks); is_pending_and_unclaimed(node))
    detail::materialise(node, std::move(buffer), nullptr);
}

void record_as_run(ir::Op op, DType operand, DType result) {
  constexpr std::size_t most_ops = 256;
  static constinit std::array<std::array<std::atomic<std::uint32_t>, 32>, most_ops> recorded{};
  auto& results = recorded[static_cast<std::size_t>(op)][static_cast<std::size_t>(operand)];
  const std::uint32_t bit = 1U << static_cast<int>(result);
  if ((results.load(std::memory_order_relaxed) & bit) != 0) return;
  ir::Graph graph{primitive::rules_of};
  ir::Node node{ir::Primitive::elementwise, result, {}, {}, {}, op, {}, {.output = true}};
  for (int k = 0; k < info(op).operands; ++k) {
    const bool is_condition = op == ir::Op::select && k == 0;
    node.operands.push_back(graph.add({ir::Primitive::input, is_condition ? bool_ : operand}));
  }
  graph.add(std::move(node));
  record(graph, {}, 0);
  results |= bit;
}

}  // namespace weft::engine
