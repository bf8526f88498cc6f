// Which dtype an operation works in.
#pragma once

#include <optional>

#include "tests/oracle/tensor.hpp"

namespace weft::oracle {

/// The dtypes for which an operation has a loop.
enum class Loops : std::uint8_t { all, numbers, floats, bits, integers };

/// As NumPy chooses: the first loop to which both dtypes cast safely.
std::optional<DType> first_loop(Loops loops, DType a, DType b);

inline DType promote(DType a, DType b) { return *first_loop(Loops::all, a, b); }

/// The dtype that a C++ number takes beside an array. `number` is bool, an integer or a float.
DType weak_dtype(DType array, DType number);

}  // namespace weft::oracle
