// NumPy's square brackets.
#pragma once

#include <variant>

#include <weft/arguments.hpp>

#include "tests/oracle/layout.hpp"

namespace weft::oracle {

/// A tensor is a mask of rank 1 or more if it is bool, and otherwise holds indices.
using Entry = std::variant<Slice, NewAxis, Tensor>;

/// The elements that a subscript names.
struct Elements {
  Extents shape{};
  Positions positions{};
  bool bad_index = false;
};

/// Under `Bounds::raise` a bad index is noted and clipped.
Elements locate(const Extents& shape, const std::vector<Entry>& entries, Bounds bounds);

Tensor get(const Tensor& x, const Elements& elements);
Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis);

/// The positions of the non-zero elements along one axis.
Tensor nonzero(const Tensor& x, int axis);

}  // namespace weft::oracle
