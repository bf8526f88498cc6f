// Single elements in the host's memory, which take less time to read or write than a plan to find.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <optional>

#include "engine/graph/node.hpp"

namespace weft::engine {

/// Whether the node's elements are in Weft's own memory on the host, have no error, and are of no
/// interest to a transform. Complex ones do not fit a number's bits.
inline bool is_at_hand(const detail::Node& node) {
  return node.evaluated.load(std::memory_order_acquire) && node.place == runtime::on_host &&
         !node.watchers && !node.failure && !node.buffer->borrowed() && !ir::is_complex(node.dtype);
}

// A copy of a fixed size is one instruction.
inline void copy_element(void* to, const void* from, DType dtype) {
  if (itemsize(dtype) == 8) {
    std::memcpy(to, from, 8);
  } else {
    std::memcpy(to, from, itemsize(dtype));
  }
}

/// Of a node that is at hand, as `primitive::number` takes them.
inline std::uint64_t bits_at(const detail::Node& node, std::int64_t offset) {
  std::uint64_t bits = 0;
  copy_element(&bits, node.buffer->data() + offset * itemsize(node.dtype), node.dtype);
  return node.dtype == bool_ && bits != 0 ? 1 : bits;
}

/// The one element of a number, or of a node that is at hand.
inline std::optional<std::uint64_t> known_bits(const detail::Node& node) {
  if (node.is_single_number && !node.watchers) return node.bits;
  if (node.size == 1 && is_at_hand(node)) return bits_at(node, 0);
  return {};
}

/// A 0-d array of these bits, as `primitive::number` takes them.
inline Array single_number(std::uint64_t bits, DType dtype, int place) {
  auto* const node = new detail::Node(ir::Primitive::number, dtype, {}, 1);
  node->bits = bits;
  node->is_single_number = true;
  node->place = static_cast<std::int8_t>(place);
  node->footprint.store(1, std::memory_order_relaxed);
  return detail::Handle::adopt(node);
}

void try_store(detail::Node& store);

/// Evaluates a single store in its target's memory, unless anything else may still read that.
inline void store_at_once(detail::Node& node) {
  if (node.is_single_store && !node.evaluated.load(std::memory_order_acquire)) try_store(node);
}

/// Evaluates the node if it is a single number on the host, or a single store as above.
void evaluate_if_single(detail::Node& node);

/// By op and the operands' dtype, a bit for each dtype of result.
inline constinit std::array<std::array<std::atomic<std::uint16_t>, 16>, 128> recorded_ops{};
void record_op(ir::Op op, DType operand, DType result);

/// Has bundles hold the kernel for an operation that was done without one. On a GPU, or on arrays
/// that are pending, the same program will need it.
inline void record_as_run(ir::Op op, DType operand, DType result) {
  auto& results = recorded_ops[static_cast<std::size_t>(op)][static_cast<std::size_t>(operand)];
  const auto bit = static_cast<std::uint16_t>(1 << static_cast<int>(result));
  if ((results.load(std::memory_order_relaxed) & bit) == 0)
    record_op(op, operand, result), results |= bit;
}

}  // namespace weft::engine
