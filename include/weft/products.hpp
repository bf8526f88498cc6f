// Matrix and tensor products, in every dtype. Large float ones go to OpenBLAS where it is
// installed; the others are generated kernels, which fuse.
#pragma once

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

}  // namespace weft
