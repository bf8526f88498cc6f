// Writing values into some elements of an array.
#pragma once

#include <weft/array.hpp>

#include "engine/operands/combine.hpp"
#include "engine/operands/subscript.hpp"

namespace weft::ops {

/// `values` in the target's dtype. Only `assign` takes floats into a target that is not a float.
Array update_values(const char* operation, Combine combine, Operand&& values, DType target);

/// `x`, with `values` combined into the elements. They have its dtype, and their shape is checked.
Array update(const char* operation, Combine combine, const Array& x, const Elements& elements,
             const Array& values);

/// The same for the elements that `at` names.
Array update(const char* operation, Combine combine, const At& at, Operand&& operand);

}  // namespace weft::ops
