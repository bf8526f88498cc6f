// What each elementwise op should give, in plain scalar C++.
#pragma once

#include <optional>
#include <span>

#include "tests/codegen/harness.hpp"

namespace weft::test {

/// Holds every value of every dtype exactly.
using Real = long double;

Real decode(Bits bits, DType dtype);
/// As a cast does: to the nearest float, or truncated and saturated to an integer.
Bits encode(Real value, DType dtype);

/// The value, to a Real's precision, of a float op that need only come close to it.
std::optional<Real> true_value(ir::Op op, Real a, Real b);
/// Infinite where the result should have been a NaN, or a zero of the other sign.
double error_in_ulp(Bits result, Real truth, DType dtype);

/// The bits of any other op. Where they are a NaN, any NaN will do.
Bits exact_bits(ir::Op op, DType from, DType to, std::span<const Bits> operands);

}  // namespace weft::test
