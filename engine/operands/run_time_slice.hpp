// Python's rules for slices and indices, where a bound or the axis's length is traced.
#pragma once

#include "engine/operands/affine.hpp"

namespace weft::ops {

/// A bound of a slice or a loop, which has one integer. It is read now unless it is traced.
Affine bound_of(const char* operation, const Operand& bound);

struct RunTimeRange {
  Affine start, count;
  std::int64_t step;
  std::int64_t extent;  ///< the count if that is constant; else at least 2, and never less than it
};

/// The positions that the slice picks from an axis of `x`.
RunTimeRange resolve(const char* operation, const ArraySlice& slice, const Array& x, int axis);

/// The position of a traced 0-d index, if it is known to be in range for this axis of `x`.
std::optional<Array> proven_position(const Array& index, const Array& x, int axis);

/// Positions for indices into an axis whose length is traced.
Array checked_positions(const Array& indices, const Affine& length);

}  // namespace weft::ops
