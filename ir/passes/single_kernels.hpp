// Kernels that each do one thing, for plans that may only use kernels compiled in advance.
//
// Every extent, stride and offset is an argument, even one that is 1, so the text of each depends
// on dtypes and on the order of its additions alone. Buffer 0 is the result, and the operands
// follow. Those that only move elements go by their width, and so serve several dtypes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/kernel/kernel.hpp"

namespace weft::ir::single {

/// Stores number 0 as one element.
Kernel fill(DType dtype);
Kernel iota(std::int64_t count, std::int64_t start, std::int64_t step);
Kernel copy(DType dtype, std::int64_t count);
Kernel move(DType dtype, const Extents& shape, const Strided& to, const Strided& from);

/// `uniform` has a bit for each operand that is one element, which stands for all.
Kernel elementwise(Op op, DType result, std::span<const DType> operands, unsigned uniform,
                   std::int64_t count);
Kernel check(DType dtype, std::int64_t count, std::int64_t wrap, std::int64_t limit);

/// (offsets, positions): `offsets + positions * stride`.
Kernel advance(std::int64_t count, std::int64_t stride);
/// (x, offsets)
Kernel take(DType dtype, std::int64_t count);

struct Updates {
  std::int64_t count = 1, target_size = 1;
  std::int64_t chunk = 0;  ///< 0 unless they go in chunks
  bool masked = false;
};
/// (offsets, values, [mask])
Kernel scatter(Combine combine, DType dtype, const Updates& updates);

/// The operand of these two is laid out as (outer, length, inner) if the fold is in columns, and
/// otherwise as (outer, inner, length).
Kernel reduce(Combine combine, DType dtype, const Fold& fold);
Kernel scan(Combine combine, DType dtype, const Fold& fold);

/// (table, needles)
Kernel search(DType dtype, bool right, std::int64_t length, std::int64_t count);
/// (keys, counters)
Kernel hash(std::int64_t count);
Kernel pack(std::int64_t count);
/// (values, packed mask)
Kernel compact(DType dtype, std::int64_t count);

/// The ranks that `move` pads a shape to are this one, and its doubles.
inline constexpr std::size_t least_move_rank = 4;

}  // namespace weft::ir::single
