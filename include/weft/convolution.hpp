// Convolutions, as direct sums. So a NaN reaches only the results whose windows hold it.
#pragma once

#include <weft/layout.hpp>

namespace weft {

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
