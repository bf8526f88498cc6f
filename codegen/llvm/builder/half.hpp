// Conversions of float16 and bfloat16, which call no run-time library on any target.
#pragma once

#include "codegen/llvm/builder/builder.hpp"

namespace weft::codegen {

/// A 16-bit float as a float32, exactly.
Value widen_half(Value half);

/// The 16-bit float nearest to a value of any other dtype, with ties to even. It rounds once.
Value round_to_half(Value value, DType dtype);

}  // namespace weft::codegen
