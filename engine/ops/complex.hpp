// Arithmetic and functions of complex numbers, written in their parts.
//
// A result is within a few roundings of its own magnitude, with no overflow on the way. Branch cuts
// are NumPy's, and the sign of a zero chooses the side.
#pragma once

#include <weft/array.hpp>

#include "ir/graph/ops.hpp"

namespace weft::ops {

/// `op` on a complex array. One that has no meaning there is a DTypeError.
Array apply_to_complex(ir::Op op, const Array& z);

/// The same for operands that promote to the complex `dtype`. Sums and differences are primitives.
Array apply_to_complex(const char* operation, ir::Op op, DType dtype, const Operand& a,
                       const Operand& b);

/// The derivative of such a function of one operand, which has the value `w` at `z`.
Array complex_slope(ir::Op op, const Array& z, const Array& w);

}  // namespace weft::ops
