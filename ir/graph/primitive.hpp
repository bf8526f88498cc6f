// The kinds of node in a graph.
#pragma once

#include <cstdint>
#include <string_view>

namespace weft::ir {

/// Operands and attributes are listed as (operands; attributes). engine/graph/primitives.hpp says
/// what each primitive computes.
enum class Primitive : std::uint8_t {
  input,        ///< ()
  number,       ///< ()
  iota,         ///< (; start, step)
  elementwise,  ///< (a, ...)
  view,         ///< (x; source and step for each axis, then a start for each axis of x)
  cycle,        ///< (x; axis, start)
  reshape,      ///< (x; [1 if it stops gradients])
  concatenate,  ///< (pieces...; axis)
  check,        ///< (indices; wrap, limit)
  gather,       ///< (x, positions...)
  scatter,      ///< (target, values, positions..., [mask]; the shape of the updates)
  reduce,       ///< (x; a bit for each axis joined)
  scan,         ///< (x; axis)
  sort,         ///< (x; whether it gives positions)
  search,       ///< (table, needles; right)
  pack,         ///< (mask)
  compact,      ///< (values, packed mask)
  copy,         ///< (x): the same values, in memory of their own
  empty,        ///< (): memory that scatters will fill
  hash,         ///< (key, counters)
  matmul,       ///< (a, b), and once simplified, what ir/graph/matmul.hpp says
  composite,    ///< (value, inputs...; rule, parameters...): the value. Simplifying removes it
};

std::string_view name_of(Primitive primitive);

/// Whether its elements are only ever had from memory, never from a formula.
constexpr bool needs_memory(Primitive kind) {
  using enum Primitive;
  return kind == input || kind == scatter || kind == sort || kind == pack || kind == compact ||
         kind == copy || kind == empty || kind == matmul;
}

/// A packed mask is, for each block of the mask and for its end, the int64 count of true elements
/// before it; and then one bit for each element, in whole blocks.
struct PackedMask {
  static constexpr std::int64_t block = 4096;
  std::int64_t length;

  constexpr std::int64_t blocks() const { return (length + block - 1) / block; }
  constexpr std::int64_t count_offset() const { return 8 * blocks(); }
  constexpr std::int64_t bits_offset() const { return count_offset() + 8; }
  constexpr std::int64_t bytes() const { return bits_offset() + blocks() * (block / 8); }
};

/// Whether Weft may store a value that nobody asked for. It never stores one that is much larger
/// than the largest array under it, `footprint`, as all pairs of points would be.
constexpr bool may_store(std::int64_t size, std::int64_t footprint) {
  return size <= 4 * footprint + 4096;
}

/// The footprint of an array that is made by formula, and so may be vast at no cost.
constexpr std::int64_t formula_footprint(std::int64_t size) {
  constexpr std::int64_t most = std::int64_t{1} << 25;
  return size < most ? size : most;
}

}  // namespace weft::ir
