// A tangent or a cotangent.
//
// An element that `where`, a mask or an index did not select adds exactly 0 to a derivative, though
// its slope may be infinite. An amount of 0 cannot say that, since a selected element may have one
// too. So each carries a mask, which is lazy.
#pragma once

#include <optional>
#include <span>

#include "engine/operands/shapes.hpp"

namespace weft::transforms {

struct Differential {
  Array amounts;
  /// Of the same shape, or nothing if all are selected. Amounts are 0 where it is false.
  std::optional<Array> selected{};

  /// Both, after something that only moves elements about.
  template <class Move>
  Differential moved(Move move) const {
    return {move(amounts), selected ? std::optional<Array>(move(*selected)) : std::nullopt};
  }
  /// Other amounts for the same elements, which need not be finite where none is selected.
  Differential with(const Array& others) const;
  /// Only the elements where the condition holds.
  Differential only(const Array& condition) const;
  /// The sum over these axes, which stay.
  Differential summed(ops::AxisSet axes) const;
  /// Broadcast to a shape, and summed where it is the shape that broadcasts.
  Differential fitted(const Shape& shape) const;
  Array mask() const;
};

/// Nothing stands for 0 everywhere.
using MaybeDifferential = std::optional<Differential>;
using Differentials = std::span<const MaybeDifferential>;

/// What is there, or else one like `x` in which nothing is selected.
Differential or_none(const MaybeDifferential& d, const Array& x);

/// Adds a term of the same shape.
void accumulate(MaybeDifferential& sum, Differential term);

}  // namespace weft::transforms
