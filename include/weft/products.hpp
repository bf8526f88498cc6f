// Matrix and tensor products, in every dtype. Large float ones go to OpenBLAS where it is
// installed; the others are generated kernels, which fuse.
#pragma once

#include <string_view>

#include <weft/array.hpp>

namespace weft {

/// The matrix product over the last two axes, with the others broadcast. A vector counts as a row
/// on the left and as a column on the right.
[[nodiscard]] WEFT_API Array matmul(const Array& a, const Array& b);

/// Sums the products over the last axis of `a` and the last but one of `b`, or its only one.
[[nodiscard]] WEFT_API Array dot(const Array& a, const Array& b);

/// Sums the products over pairs of axes. The result has the other axes of `a`, then those of `b`.
[[nodiscard]] WEFT_API Array tensordot(const Array& a, const Array& b, const Axes& a_axes,
                                       const Axes& b_axes);

/// Sums `conj(a) * b` along an axis. The others broadcast.
[[nodiscard]] WEFT_API Array vecdot(const Array& a, const Array& b, detail::Int axis = -1);

/// The Kronecker product: a copy of `b` for each element of `a`, scaled by it.
[[nodiscard]] WEFT_API Array kron(const Array& a, const Array& b);

/// The sum of `diagonal`.
[[nodiscard]] WEFT_API Array trace(const Array& x, detail::Int k = 0, detail::Int first = 0,
                                   detail::Int second = 1);

/// Einstein's summation. Operands are joined two at a time, in the order that takes the fewest
/// multiplications; past ten of them, in a greedy one. Bad subscripts are a ValueError.
///
///     Array scores = einsum("bhqd,bhkd->bhqk", queries, keys);
[[nodiscard]] WEFT_API Array einsum(std::string_view subscripts, const Arrays& operands);
template <std::derived_from<Array>... Each>
[[nodiscard]] Array einsum(std::string_view subscripts, const Each&... operands) {
  return einsum(subscripts, Arrays{operands...});
}

}  // namespace weft
