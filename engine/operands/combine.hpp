// What reductions, scans and updates share about joining two values.
#pragma once

#include "ir/graph/ops.hpp"

namespace weft::ops {

using ir::Combine;

/// The form that the primitives take. On bools a sum is `or` and a product is `and`.
constexpr Combine combine_for(Combine combine, DType dtype) {
  if (dtype == bool_ && combine == Combine::add) return Combine::max;
  if (dtype == bool_ && combine == Combine::multiply) return Combine::min;
  return combine;
}

}  // namespace weft::ops
