// The math functions that are hot enough to inline. Each is within 4 ulp everywhere.
#pragma once

#include "codegen/llvm/builder/builder.hpp"

namespace weft::codegen {

/// Of float32 or float64.
Value emit_exp(Value x);
Value emit_log(Value x);
Value emit_tanh(Value x);
Value emit_sigmoid(Value x);
/// In float64, where a negative operand cancels against the logarithm, the error is 4 ulp of the
/// larger of those two terms.
Value emit_logaddexp(Value a, Value b);

/// Inlined for float32. For float64, and for huge angles, these call the library.
Value emit_sin(Value x, Pointer library);
Value emit_cos(Value x, Pointer library);
Value emit_erf(Value x, Pointer library);

}  // namespace weft::codegen
