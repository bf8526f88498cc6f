// Single elements in the host's memory, which take less time to read or write than a plan to find.
#pragma once

#include <cstdint>
#include <optional>

#include "engine/graph/node.hpp"

namespace weft::engine {

/// Whether the node's elements are in Weft's own memory on the host, have no error, and are of no
/// interest to a transform.
inline bool is_at_hand(const detail::Node& node) {
  return node.evaluated.load(std::memory_order_acquire) && node.place == runtime::on_host &&
         !node.watchers && !node.failure && !node.buffer->borrowed();
}

/// Of a node that is at hand, as `primitive::number` takes them.
std::uint64_t bits_at(const detail::Node& node, std::int64_t offset);

/// The one element of a number, or of a node that is at hand.
inline std::optional<std::uint64_t> known_bits(const detail::Node& node) {
  if (node.is_single_number && !node.watchers) return node.bits;
  if (node.size == 1 && is_at_hand(node)) return bits_at(node, 0);
  return {};
}

/// Evaluates a single store in its target's memory, unless anything else may still read that.
void store_at_once(detail::Node& store);

/// Evaluates the node if it is a single number on the host, or a single store as above.
void evaluate_if_single(detail::Node& node);

/// Has bundles hold the kernel for an operation that was done without one. On a GPU, or on arrays
/// that are pending, the same program will need it.
void record_as_run(ir::Op op, DType operand, DType result);

}  // namespace weft::engine
