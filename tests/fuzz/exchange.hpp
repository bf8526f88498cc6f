// From the oracle's tensors to Weft's arrays, and back.
#pragma once

#include <weft/array.hpp>

#include "tests/fuzz/guarded_memory.hpp"
#include "tests/oracle/tensor.hpp"

namespace weft::fuzz {

using oracle::Extents;
using oracle::Real;
using oracle::Tensor;

/// A strided view of all of `flat`, which is put in read-only memory against a guard page. Where
/// the default device is a GPU, a copy of that view.
Array borrowed(const Tensor& flat, const Extents& shape, const Extents& strides, std::int64_t start,
               End guarded);

/// An evaluated array in Weft's own memory.
Array owned(const Tensor& x);

/// The C++ number that stands for `x` beside an array of `dtype`.
Operand weak(Real x, DType dtype);

Tensor read(const Array& x);

/// Reads through `copy_to`, into memory against a guard page. Throws if it writes outside that.
Tensor read_into(const Array& x, End guarded);

}  // namespace weft::fuzz
