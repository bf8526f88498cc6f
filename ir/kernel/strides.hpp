// How each value changes from one lane to the next, when the lanes run along an axis.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/kernel/kernel.hpp"

namespace weft::ir {

struct Stride {
  enum class Kind : std::uint8_t { uniform, linear, varying };

  Kind kind = Kind::uniform;
  std::optional<std::int64_t> step = 0;  ///< of a linear value, if it is known when compiling

  bool uniform() const { return kind == Kind::uniform; }
  bool linear() const { return kind == Kind::linear; }
  bool varying() const { return kind == Kind::varying; }
  bool is(std::int64_t number) const { return linear() && step == number; }
};

struct Strides {
  std::vector<Stride> of;
  /// The values that were taken to stay in one piece, in order.
  std::vector<ValueId> pieces;

  const Stride& operator[](ValueId id) const { return of[id]; }
};

/// Whether the value is a search whose needle goes up by 1 at each step.
bool has_rising_needles(const Kernel& kernel, const Value& value, const Strides& strides);

/// Holds everywhere along the axis.
Strides strides_along(const Kernel& kernel, int axis);

/// Holds within a piece: a run of steps over which each quotient of the position, each comparison
/// of it with a limit and each search for it stays the same, and it stays under any `minimum`. So
/// a roll, a pad or an insertion reads contiguous memory there. Only the `eligible` values count.
Strides strides_within_piece(const Kernel& kernel, int axis, const std::vector<bool>& eligible);

}  // namespace weft::ir
