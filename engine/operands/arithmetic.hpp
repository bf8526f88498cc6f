// Arithmetic on single numbers, done on the host.
#pragma once

#include <initializer_list>
#include <optional>

#include <weft/array.hpp>

#include "ir/graph/ops.hpp"

namespace weft::ops {

/// For weak numbers, in float64 or int64. Nothing if the host does not do that operation.
std::optional<detail::Number> compute(ir::Op op, DType dtype, detail::Number a, detail::Number b);

/// A 0-d result with the very bits that a kernel would give, if the operands are known on the host
/// and the operation is exact. So a loop over single elements needs no plan.
std::optional<Array> computed_at_once(ir::Op op, DType dtype,
                                      std::initializer_list<const Array*> operands);

}  // namespace weft::ops
