// Decides which of a kernel's sizes are compiled in, and makes the others arguments.
//
// The passes before this one work on actual numbers. This one forgets all but those that pay, so
// that the plans for many shapes arrive at one kernel, and it is compiled once.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "ir/kernel/kernel.hpp"

namespace weft::ir {

enum class Specialisation : std::uint8_t {
  by_shape,    ///< binds short and power-of-two inner extents, short strides, and the index width
  short_only,  ///< the same, but nothing that changes when long axes grow or shrink
  any_size,    ///< binds only which strides are 0, 1 and -1
  unfused,     ///< binds nothing, and fuses nothing: see ir/passes/unfuse.hpp
};

/// Gives the values of the arguments that it made. A kernel that `repeats`, as those of a loop do,
/// has a short outermost extent bound too.
Extents specialise(Kernel& kernel, Specialisation how, bool repeats = false);

void for_each_argument(Kernel& kernel, const std::function<void(Size&)>& visit);

/// A size that is to be an argument, which `number_sizes` will give a place.
constexpr Size argument(Dim value) { return {value, 0}; }

/// Numbers the sizes that are arguments already, in the order in which `specialise` would have made
/// them, and gives the values that they held.
Extents number_sizes(Kernel& kernel);

}  // namespace weft::ir
