// Floats with their exponents kept apart, so that no partial result leaves the range. Scaling by a
// power of two is exact, and so changes no bit of a result that stays in range anyway.
#pragma once

#include "engine/operands/shapes.hpp"

namespace weft::ops {

/// `significand * 2^exponent`. The first is float32 or float64, and the second int32 or int64.
struct Scaled {
  Array significand, exponent;

  Array value() const;
};

/// A power of two that brings `x` near 1 when it multiplies it, and whose reciprocal is normal too.
Array unit_for(const Array& x);

/// The product along the middle axis of three, which stays with an extent of 1.
Scaled scaled_product(const Array& x);

Scaled scaled_cumprod(const Array& x, int axis);

}  // namespace weft::ops
