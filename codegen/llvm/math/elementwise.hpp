// The CPU's rule for each elementwise op.
#pragma once

#include <span>

#include "codegen/llvm/builder/builder.hpp"
#include "ir/graph/ops.hpp"

namespace weft::codegen {

/// Applies `op`, with a result of `dtype`. Operands are scalars, or vectors of one power-of-two
/// length up to 64, in any mix. A lane's bits do not depend on the number of lanes or on the other
/// lanes, and no input is undefined behaviour. `library` is the table of math functions.
Value emit_elementwise(ir::Op op, DType dtype, std::span<const Value> operands, Pointer library);

}  // namespace weft::codegen
