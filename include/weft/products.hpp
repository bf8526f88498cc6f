// Sums of products, in every dtype. Large float matrix products go to OpenBLAS where it is
// installed; the others are generated kernels, which fuse. Convolutions are direct sums, so a NaN
// reaches only the results whose windows hold it.
#pragma once

#include <string_view>

#include <weft/layout.hpp>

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

/// Which shifts of one vector along another give a result.
enum class Overlap : std::uint8_t {
  full,   ///< all at which they meet
  same,   ///< the middle ones, as many as the longer has elements
  valid,  ///< those at which the shorter lies wholly on the longer
};

/// The convolution of two vectors.
[[nodiscard]] WEFT_API Array convolve(const Array& a, const Array& v, Overlap mode = Overlap::full);

/// The sums of `a[n + k] * conj(v[n])`, for each shift `k`.
[[nodiscard]] WEFT_API Array correlate(const Array& a, const Array& v,
                                       Overlap mode = Overlap::valid);

/// Each list has an entry for each spatial axis, or one for all.
struct ConvOptions {
  Shape stride = 1;
  std::vector<std::pair<std::int64_t, std::int64_t>> padding{{0, 0}};  ///< zeros before and after
  Shape dilation = 1;
  std::int64_t groups = 1;
};

/// A layer of a convolutional network, in any number of dimensions. `x` has the axes (batch,
/// channels, spatial...), and `weights` (outputs, channels / groups, spatial...). As in PyTorch and
/// JAX, the weights are not flipped.
///
///     Array features = conv(images, filters, {.stride = 2, .padding = {{1, 1}}});
[[nodiscard]] WEFT_API Array conv(const Array& x, const Array& weights,
                                  const ConvOptions& options = {});

}  // namespace weft
