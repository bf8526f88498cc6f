// Discrete Fourier transforms, in O(n log n) at any length.
//
// float32 and narrower floats give complex64, and all else complex128. A given length cuts the axis
// or pads it with zeros.
#pragma once

#include <weft/array.hpp>

namespace weft::fft {

/// Which direction divides by the length. With `ortho` both divide by its root.
enum class Norm : std::uint8_t { backward, ortho, forward };

/// The lengths of several axes, or `{}` for those that they have.
using Lengths = Shape;

/// The transform along one axis, and its inverse.
[[nodiscard]] WEFT_API Array fft(const Array& x, Length n = {}, detail::Int axis = -1,
                                 Norm norm = {});
[[nodiscard]] WEFT_API Array ifft(const Array& x, Length n = {}, detail::Int axis = -1,
                                  Norm norm = {});

/// The first `n / 2 + 1` terms of the transform of real numbers.
[[nodiscard]] WEFT_API Array rfft(const Array& x, Length n = {}, detail::Int axis = -1,
                                  Norm norm = {});
/// Its inverse, of length `n`: by default `2 * (terms - 1)`, so an odd one has to be given.
[[nodiscard]] WEFT_API Array irfft(const Array& x, Length n = {}, detail::Int axis = -1,
                                   Norm norm = {});

/// The real transform of a Hermitian signal, given its first half; and the inverse.
[[nodiscard]] WEFT_API Array hfft(const Array& x, Length n = {}, detail::Int axis = -1,
                                  Norm norm = {});
[[nodiscard]] WEFT_API Array ihfft(const Array& x, Length n = {}, detail::Int axis = -1,
                                   Norm norm = {});

/// The same along several axes: by default all, or as many of the last as there are lengths. A real
/// transform halves the last of them.
[[nodiscard]] WEFT_API Array fftn(const Array& x, const Lengths& n = {}, const Axes& axes = {},
                                  Norm norm = {});
[[nodiscard]] WEFT_API Array ifftn(const Array& x, const Lengths& n = {}, const Axes& axes = {},
                                   Norm norm = {});
[[nodiscard]] WEFT_API Array rfftn(const Array& x, const Lengths& n = {}, const Axes& axes = {},
                                   Norm norm = {});
[[nodiscard]] WEFT_API Array irfftn(const Array& x, const Lengths& n = {}, const Axes& axes = {},
                                    Norm norm = {});

/// Those four along the last two axes.
[[nodiscard]] inline Array fft2(const Array& x, const Lengths& n = {}, Norm norm = {}) {
  return fftn(x, n, {-2, -1}, norm);
}
[[nodiscard]] inline Array ifft2(const Array& x, const Lengths& n = {}, Norm norm = {}) {
  return ifftn(x, n, {-2, -1}, norm);
}
[[nodiscard]] inline Array rfft2(const Array& x, const Lengths& n = {}, Norm norm = {}) {
  return rfftn(x, n, {-2, -1}, norm);
}
[[nodiscard]] inline Array irfft2(const Array& x, const Lengths& n = {}, Norm norm = {}) {
  return irfftn(x, n, {-2, -1}, norm);
}

/// The frequency of each term of `fft`, and of `rfft`, for samples `spacing` apart.
[[nodiscard]] WEFT_API Array fftfreq(detail::Int n, double spacing = 1, DType dtype = float64);
[[nodiscard]] WEFT_API Array rfftfreq(detail::Int n, double spacing = 1, DType dtype = float64);

/// Moves frequency 0 to the middle of these axes, and back.
[[nodiscard]] WEFT_API Array fftshift(const Array& x, const Axes& axes = {});
[[nodiscard]] WEFT_API Array ifftshift(const Array& x, const Axes& axes = {});

}  // namespace weft::fft
