// The derivatives of products. None divides, so they are right at zeros, to any order.
#pragma once

#include "engine/ops/shapes.hpp"

namespace weft::transforms {

/// For each element, the product of the others along `axes`.
Array product_of_others(const Array& x, ops::AxisSet axes);

/// For each element of a vector, the product of the others that have the same int64 key.
Array product_of_others_by_key(const Array& x, const Array& keys);

/// The cotangent of `x`, where `y` is its running product along `axis` and has the cotangent `g`.
Array pull_back_cumprod(const Array& x, const Array& y, int axis, const Array& g);

}  // namespace weft::transforms
