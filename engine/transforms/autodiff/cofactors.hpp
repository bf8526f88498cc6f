// The derivatives of products. None divides, so they are right at zeros, to any order.
#pragma once

#include "engine/transforms/autodiff/cotangents.hpp"

namespace weft::transforms {

/// For each element, the product of the others along `axes`.
Array product_of_others(const Array& x, ops::AxisSet axes);

/// For each element of a vector, the product of the others that have the same int64 key, and of
/// its own element of `first`.
Array product_of_others_by_key(const Array& x, const Array& keys, const Array& first);

/// The cotangent of `x`, where its running product along `axis` has the cotangent `g`.
Cotangent pull_back_cumprod(const Array& x, int axis, const Cotangent& g);

}  // namespace weft::transforms
