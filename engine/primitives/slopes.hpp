// The slopes of the elementwise operations, which serve both forward and reverse mode.
#pragma once

#include "engine/transforms/autodiff/derivatives.hpp"

namespace weft::transforms {

/// A differential of the result's shape, times the slope in one operand; or nothing where that is
/// always 0.
MaybeDifferential times_slope(const Operation& operation, std::size_t operand,
                              const Differential& differential);

/// The slope in one input of a composite that is itself an elementwise op's slope.
Array slope_of_slope(const Operation& operation, std::size_t input);

}  // namespace weft::transforms
