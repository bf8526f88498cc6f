// From pending graphs to values in memory.
#pragma once

#include <cstddef>
#include <span>

#include <weft/array.hpp>

namespace weft::engine {

/// Evaluates the arrays together, then raises the first IndexError that belongs to one of them.
void evaluate(std::span<const Array> arrays);

/// Evaluates `x` and gives its elements in row-major order. They live as long as `x` does.
const std::byte* elements(const Array& x);

/// Computes `x` straight into `destination`, in row-major order. The expression may borrow it.
void evaluate_into(const Array& x, void* destination);

}  // namespace weft::engine
