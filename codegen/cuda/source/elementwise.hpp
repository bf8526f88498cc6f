// The elementwise operations, as expressions.
#pragma once

#include <span>
#include <string>

#include "ir/graph/ops.hpp"

namespace weft::codegen::cuda {

/// `from` is the dtype of the last operand, and `to` that of the result. An operand may appear more
/// than once.
std::string elementwise(ir::Op op, DType from, DType to, std::span<const std::string> operands);

/// The library's type whose `of` joins two values. Unless `in_order`, it is one that gives the same
/// bits with its operands swapped.
std::string join_of(ir::Combine combine, DType dtype, bool in_order);

/// The value that changes nothing under `combine`.
std::string identity_of(ir::Combine combine, DType dtype);

}  // namespace weft::codegen::cuda
