// The order in which reductions, scans and scatters join their values.
//
// Rounding makes the order part of a float result, and an array has one value whatever it is fused
// with. So the order is a function of the node's shapes alone: never of a layout, of the rest of
// the kernel, or of the number of threads. A back end may choose any loops that keep it.
#pragma once

#include <cstdint>

#include "ir/graph/graph.hpp"

namespace weft::ir {

/// A reduction distributes each block's elements over `lanes` accumulators, and joins these by
/// halving. A long one adds the blocks of a chunk in turn, in the wide dtype, and then the chunks.
///
/// A scan works in the wide dtype. It takes the prefix of each run of `lanes` elements and joins it
/// to a carry. A tiled one starts each tile afresh, so that tiles can run at once, and joins all
/// its results to the total of the earlier tiles. At each level what is joined is the last result
/// before, so a sum of numbers that are not negative never falls, and a 0 leaves it as it was.
struct Order {
  static constexpr int reduction_lanes = 16, scan_lanes = 8;
  /// This many float32 additions in a row err by less than 1e-5 of the sum of magnitudes.
  static constexpr std::int64_t run = 128;
  /// About the elements in a tile of a scan, which has some steps of every line.
  static constexpr std::int64_t scan_tile = 16384;

  int lanes = 1;
  bool is_long = false;  ///< of a reduction
  bool tiled = false;    ///< of a scan

  std::int64_t block() const { return run * lanes; }
  auto operator<=>(const Order&) const = default;
};

/// Reductions and scans up to this long are written out as plain arithmetic.
inline constexpr std::int64_t most_unrolled = 4;

/// A reduction's or a scan's operand, seen as (outer, length, inner).
struct Fold {
  Dim outer = 1, length = 1, inner = 1;
  Order order{};
  Dim chunk = 0;         ///< the length of a long reduction's chunks, or of a scan's tiles
  bool unrolls = false;  ///< it is short, or along a side of a small matrix

  /// Whether neighbouring results come from neighbouring elements, enough to fill a vector.
  bool in_columns() const { return inner >= 8; }
};

Fold fold_of(const Graph& graph, const Node& reduce_or_scan);

/// The dtype in which a scan or a long reduction keeps its total.
constexpr DType wide_dtype(Combine combine, DType dtype) {
  return rounds(combine, dtype) && dtype == float32 ? float64 : dtype;
}

/// Whether every order gives the same bits. Float `min` and `max` do not: 0 ties with -0.
constexpr bool is_exact(Combine combine, DType dtype) {
  return !is_float(dtype) || finds_position(combine);
}

/// A scatter applies its updates in row-major order, unless many go to a small target. Then each
/// chunk of the updates' first axis starts from the identity, and the chunks join the target in
/// turn; unless a float sum of a chunk is not finite. Gives a chunk's steps along that axis, or 0.
Dim scatter_chunk(const Graph& graph, const Node& scatter);

/// Whether updates that differ along this axis of the updates never meet in the target.
bool keeps_apart(const Graph& graph, const Node& scatter, int axis);

}  // namespace weft::ir
