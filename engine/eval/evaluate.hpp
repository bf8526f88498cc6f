// From pending graphs to values in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <weft/array.hpp>

#include "runtime/memory/buffer.hpp"

namespace weft::engine {

/// Evaluates the arrays together, then raises the first IndexError that belongs to one of them.
void evaluate(std::span<const Array> arrays);

/// Evaluates `x` and gives the buffer of its elements, in row-major order, wherever that is. For
/// borrowed memory that is not in that order, it is a new copy.
std::shared_ptr<runtime::Buffer> stored(const Array& x);

/// The same in the host's memory: a copy, if they are on a GPU.
std::shared_ptr<const runtime::Buffer> elements(const Array& x);

/// Evaluates `x` and gives the 8 bytes at `offset` in its elements.
std::int64_t word_at(const Array& x, std::int64_t offset);

/// Computes `x` straight into `destination`, which is on `device`, in row-major order. The
/// expression may borrow it.
void evaluate_into(const Array& x, void* destination, int device);

}  // namespace weft::engine
