// Calls through the table of math functions.
#pragma once

#include <span>

#include "codegen/cpu/math_library.hpp"
#include "codegen/llvm/builder/builder.hpp"

namespace weft::codegen {

/// The function over its whole domain, of operands that have one type. Scalars too go to the vector
/// form, so that their bits agree with a vector's.
Value call_math(MathFunction function, std::span<const Value> operands, Pointer library);

/// The C library's function, a lane at a time. It is slow, and meant for rare lanes.
Value call_scalar_math(MathFunction function, std::span<const Value> operands, Pointer library);

}  // namespace weft::codegen
