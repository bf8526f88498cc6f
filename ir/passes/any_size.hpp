// Kernels of one primitive that serve every size, for plans that cannot compile any.
//
// Each is what the ordinary lowering makes of a small graph whose sizes are distinct primes. All
// the sizes in the kernel are then products of those, and are replaced by the real ones. So its
// text cannot depend on the real sizes, even where one of them is 1.
#pragma once

#include "ir/fusion/lower.hpp"

namespace weft::ir::any_size {

// In what these give, buffer 0 is the result. `buffers` names the operands by their places, and the
// result by `none`. Kernels that only move elements go by their width, and so serve several dtypes.

/// The node, on dense operands, over `count` points. `uniform` has a bit for each operand that is
/// one element, which stands for all. A gather or a scatter takes one array of offsets.
Lowered flat(const Graph& graph, const Node& node, std::int64_t count, unsigned uniform = 0);

/// (offsets, positions): `offsets + positions * stride`.
Lowered advance(const Graph& graph, std::int64_t count, std::int64_t stride);

/// The operand is laid out as (outer, length, inner) if the fold is in columns, and otherwise as
/// (outer, inner, length).
Lowered fold(const Graph& graph, const Node& node, const Fold& fold);

/// (a, b): `batch` matrix products, whose sums go by `fold`. `a` is (batch, rows, terms), and `b`
/// is (batch, terms, columns) if the fold is in columns, and otherwise (batch, columns, terms).
Lowered sum_of_products(const Graph& graph, DType dtype, const Fold& fold, std::int64_t batch,
                        std::int64_t rows, std::int64_t columns);

/// Two pieces side by side, of `rows` rows that are `first` and `second` long.
Lowered join(const Graph& graph, DType dtype, std::int64_t rows, std::int64_t first,
             std::int64_t second);

/// A dense copy of strided elements. The rank is padded to `least_move_rank`, or to a double of it.
Lowered move(DType dtype, const Extents& shape, const Strided& from);
inline constexpr std::size_t least_move_rank = 4;

/// For any other primitive: its kernel at the real sizes, which serves those that index alike.
Lowered alone(const Graph& graph, const Node& node);

/// Gives the folds along `axis` another order.
void reorder(Kernel& kernel, int axis, const Fold& fold, bool split);
/// Has a scatter take its updates so many at a time, or with 0, all in one.
void rechunk(Kernel& kernel, std::int64_t chunk);

}  // namespace weft::ir::any_size
