// The derivatives of products. None divides, so they are right at zeros, to any order.
#pragma once

#include "engine/transforms/autodiff/differential.hpp"

namespace weft::transforms {

/// For each element, the product of the others along `axes`.
Array product_of_others(const Array& x, ops::AxisSet axes);

/// For each element of a vector, the product of the others that have the same int64 key, and of
/// its own element of `first`.
Array product_of_others_by_key(const Array& x, const Array& keys, const Array& first);

/// The cotangent of `x`, where its running product along `axis` has the cotangent `g`.
Differential pull_back_cumprod(const Array& x, int axis, const Differential& g);

/// The tangent of that running product, where `x` has the tangent `t`.
Differential push_forward_cumprod(const Array& x, int axis, const Differential& t);

}  // namespace weft::transforms
