// NumPy's floor_divide and remainder, which round the quotient down.
#pragma once

#include "codegen/llvm/builder/builder.hpp"

namespace weft::codegen {

struct Division {
  Value quotient;
  Value remainder;  ///< has the divisor's sign
};

/// Of operands that have one type. Integer division by 0 gives 0 for both.
Division emit_floor_division(Value a, Value b, Pointer library);

}  // namespace weft::codegen
