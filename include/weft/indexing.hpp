// Operations that move elements by indices. Subscripts and `at` are methods of Array.
//
// Indices have any integer dtype, and negative ones count from the end. One that is out of range
// is an IndexError, which for an array of indices comes when the result is evaluated.
#pragma once

#include <optional>

#include <weft/array.hpp>

namespace weft {

/// The slices of `x` at `indices` along `axis`, whose place the axes of `indices` take.
[[nodiscard]] WEFT_API Array take(const Array& x, detail::Indices indices, Axis axis = {});

/// Looks up each line of `indices` in the matching line of `x`, as is done with `argsort`'s result.
[[nodiscard]] WEFT_API Array take_along_axis(const Array& x, detail::Indices indices,
                                             detail::Int axis);

/// `x` with `alpha * values[..., i, ...]` added to `[..., index[i], ...]` along `axis`; every
/// repeat counts. `index` has rank 0 or 1, and `values` broadcasts to the shape of `x` with
/// `index.size()` on `axis`.
///
///     auto inflow = index_add(zeros({n}, float32), 0, targets, rank[sources]);
[[nodiscard]] WEFT_API Array index_add(const Array& x, detail::Int axis, detail::Indices index,
                                       Operand values, Operand alpha = 1);

/// `x` with `values` added at `coordinates`, of shape (K, N), whose columns are positions on the K
/// leading axes. Rank 1 counts as (1, N) and rank 0 as (1, 1). `values` broadcasts to
/// `(N,) + x.shape[K:]`.
[[nodiscard]] WEFT_API Array index_add(const Array& x, detail::Indices coordinates, Operand values);

/// The same, replacing instead of adding. Where a position repeats, the last value wins.
[[nodiscard]] WEFT_API Array index_update(const Array& x, detail::Indices coordinates,
                                          Operand values);

/// `x[c[0], ..., c[K-1]]`, for coordinates `c` of shape (K, ...).
[[nodiscard]] WEFT_API Array gather_nd(const Array& x, detail::Indices coordinates);

/// The adjoint of `gather_nd`: zeros of `shape`, with `values` added at the coordinates.
[[nodiscard]] WEFT_API Array scatter_nd(const Array& values, detail::Indices coordinates,
                                        const Shape& shape);

/// `x` with `values` put in before the positions that an integer, slice, array or mask names. One
/// position takes a whole block of slices; several take one slice each, in a stable order.
///
///     insert(array({10, 20, 30}), array({2, 0}), array({1, 2}))  // [2 10 20 1 30]
[[nodiscard]] WEFT_API Array insert(const Array& x, const Index& where, Operand values,
                                    Axis axis = {});

/// `np.delete`: `x` without the slices that `where` names. Waits if `where` is an array.
[[nodiscard]] WEFT_API Array erase(const Array& x, const Index& where, Axis axis = {});

// The results below have a length that depends on data, and the call waits for it. Given a
// `length`, they are cut or padded with zeros to that, and nothing is waited for.

/// Repeats each slice along `axis` by its count, or by one count for all. A negative count is a
/// ValueError, or in an array given with a `length`, an IndexError that comes at evaluation.
[[nodiscard]] WEFT_API Array repeat(const Array& x, Operand counts, Axis axis = {},
                                    Length length = {},
                                    detail::CallSite site = detail::CallSite::here());
template <Scalar T>
  requires(!detail::Integer<T>)
Array repeat(const Array& x, T counts, Axis axis = {}, Length length = {}) = delete;

/// The int64 positions of the non-zero elements in row-major order, one array for each axis.
[[nodiscard]] WEFT_API Arrays nonzero(const Array& x, Length length = {});

/// How often each value from 0 up occurs in `x`, as int64, or the float64 sum of its `weights`. A
/// negative value is a ValueError, or with a `length` an IndexError that comes at evaluation.
[[nodiscard]] WEFT_API Array bincount(detail::Indices x, const std::optional<Array>& weights = {},
                                      Length length = {});

}  // namespace weft
