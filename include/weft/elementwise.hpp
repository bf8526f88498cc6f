// Operations on each element. Operands broadcast and promote as in NumPy 2.
#pragma once

#include <weft/array.hpp>

namespace weft {

/// Converts. Integers wrap; a float too large for an integer dtype saturates, and NaN gives 0.
/// Complex numbers convert only to complex ones and to bool.
[[nodiscard]] WEFT_API Array astype(const Array& x, DType dtype);

// ---- Arithmetic. Integers wrap, and dividing one by zero gives 0.

/// The negative. A bool array is a DTypeError: use `!`.
[[nodiscard]] WEFT_API Array operator-(const Array& x);
/// The sum; for bools, `or`.
[[nodiscard]] WEFT_API Array operator+(Operand a, Operand b);
/// The difference.
[[nodiscard]] WEFT_API Array operator-(Operand a, Operand b);
/// The product; for bools, `and`.
[[nodiscard]] WEFT_API Array operator*(Operand a, Operand b);
/// True division: integers give float64.
[[nodiscard]] WEFT_API Array operator/(Operand a, Operand b);
/// The remainder of `floor_divide`, which has the sign of `b`.
[[nodiscard]] WEFT_API Array operator%(Operand a, Operand b);
/// The quotient, rounded down: Python's `//`.
[[nodiscard]] WEFT_API Array floor_divide(Operand a, Operand b);
/// The power. An integer to a negative C++ integer is a ValueError.
[[nodiscard]] WEFT_API Array pow(Operand base, Operand exponent);
/// The magnitude.
[[nodiscard]] WEFT_API Array abs(const Array& x);
/// -1, 0 or 1; NaN for NaN.
[[nodiscard]] WEFT_API Array sign(const Array& x);
/// `x * x`.
[[nodiscard]] WEFT_API Array square(const Array& x);
/// `1 / x` in the dtype of `x`, so an integer's is truncated.
[[nodiscard]] WEFT_API Array reciprocal(const Array& x);
/// The lesser, or NaN if either is.
[[nodiscard]] WEFT_API Array minimum(Operand a, Operand b);
/// The greater, or NaN if either is.
[[nodiscard]] WEFT_API Array maximum(Operand a, Operand b);
/// `minimum(maximum(x, low), high)`.
[[nodiscard]] WEFT_API Array clip(const Array& x, Operand low, Operand high);

// ---- Rounding, which leaves integers as they are

/// Rounds down.
[[nodiscard]] WEFT_API Array floor(const Array& x);
/// Rounds up.
[[nodiscard]] WEFT_API Array ceil(const Array& x);
/// Rounds toward zero.
[[nodiscard]] WEFT_API Array trunc(const Array& x);
/// Rounds to the nearest integer, and ties to the even one.
[[nodiscard]] WEFT_API Array round(const Array& x);

// ---- Functions of floats. An integer becomes the smallest float that holds it, or float64.

/// The square root.
[[nodiscard]] WEFT_API Array sqrt(const Array& x);
/// `1 / sqrt(x)`.
[[nodiscard]] WEFT_API Array rsqrt(const Array& x);
/// e to the power `x`.
[[nodiscard]] WEFT_API Array exp(const Array& x);
/// `exp(x) - 1`, accurate near 0.
[[nodiscard]] WEFT_API Array expm1(const Array& x);
/// The natural logarithm.
[[nodiscard]] WEFT_API Array log(const Array& x);
/// `log(1 + x)`, accurate near 0.
[[nodiscard]] WEFT_API Array log1p(const Array& x);
/// The logarithm to base 2.
[[nodiscard]] WEFT_API Array log2(const Array& x);
/// The logarithm to base 10.
[[nodiscard]] WEFT_API Array log10(const Array& x);
/// The sine, of radians.
[[nodiscard]] WEFT_API Array sin(const Array& x);
/// The cosine, of radians.
[[nodiscard]] WEFT_API Array cos(const Array& x);
/// The tangent, of radians.
[[nodiscard]] WEFT_API Array tan(const Array& x);
/// The inverse sine.
[[nodiscard]] WEFT_API Array asin(const Array& x);
/// The inverse cosine.
[[nodiscard]] WEFT_API Array acos(const Array& x);
/// The inverse tangent.
[[nodiscard]] WEFT_API Array atan(const Array& x);
/// The hyperbolic sine.
[[nodiscard]] WEFT_API Array sinh(const Array& x);
/// The hyperbolic cosine.
[[nodiscard]] WEFT_API Array cosh(const Array& x);
/// The hyperbolic tangent.
[[nodiscard]] WEFT_API Array tanh(const Array& x);
/// The inverse hyperbolic sine.
[[nodiscard]] WEFT_API Array asinh(const Array& x);
/// The inverse hyperbolic cosine.
[[nodiscard]] WEFT_API Array acosh(const Array& x);
/// The inverse hyperbolic tangent.
[[nodiscard]] WEFT_API Array atanh(const Array& x);
/// The error function.
[[nodiscard]] WEFT_API Array erf(const Array& x);
/// `1 / (1 + exp(-x))`.
[[nodiscard]] WEFT_API Array sigmoid(const Array& x);
/// The angle of the point (x, y), in [-pi, pi].
[[nodiscard]] WEFT_API Array atan2(Operand y, Operand x);
/// `sqrt(a*a + b*b)`, with no overflow on the way.
[[nodiscard]] WEFT_API Array hypot(Operand a, Operand b);
/// The magnitude of `a` with the sign of `b`.
[[nodiscard]] WEFT_API Array copysign(Operand a, Operand b);
/// `log(exp(a) + exp(b))`, with no overflow on the way.
[[nodiscard]] WEFT_API Array logaddexp(Operand a, Operand b);
/// The float next to `a` in the direction of `b`.
[[nodiscard]] WEFT_API Array nextafter(Operand a, Operand b);

// ---- Complex numbers. A real array counts as one with no imaginary part.

/// The numbers with these parts, which are float32 or else made float64.
[[nodiscard]] WEFT_API Array make_complex(Operand real, Operand imaginary);
/// The real part.
[[nodiscard]] WEFT_API Array real(const Array& z);
/// The imaginary part.
[[nodiscard]] WEFT_API Array imag(const Array& z);
/// The conjugate.
[[nodiscard]] WEFT_API Array conj(const Array& z);
/// The argument, in [-pi, pi].
[[nodiscard]] WEFT_API Array angle(const Array& z);

// ---- Bits, of integers and bools

/// Every bit inverted.
[[nodiscard]] WEFT_API Array operator~(const Array& x);
/// Bitwise and.
[[nodiscard]] WEFT_API Array operator&(Operand a, Operand b);
/// Bitwise or.
[[nodiscard]] WEFT_API Array operator|(Operand a, Operand b);
/// Bitwise exclusive or.
[[nodiscard]] WEFT_API Array operator^(Operand a, Operand b);
/// Shifts left. A count that is negative or past the width gives 0.
[[nodiscard]] WEFT_API Array operator<<(Operand a, Operand b);
/// Shifts right, keeping the sign. A count that is negative or past the width gives 0 or -1.
[[nodiscard]] WEFT_API Array operator>>(Operand a, Operand b);

// ---- Tests, which give bool arrays

/// Comparisons. Between integers they are exact, whatever the dtypes and however large the number.
[[nodiscard]] WEFT_API Array operator==(Operand a, Operand b);
[[nodiscard]] WEFT_API Array operator!=(Operand a, Operand b);
[[nodiscard]] WEFT_API Array operator<(Operand a, Operand b);
[[nodiscard]] WEFT_API Array operator<=(Operand a, Operand b);
[[nodiscard]] WEFT_API Array operator>(Operand a, Operand b);
[[nodiscard]] WEFT_API Array operator>=(Operand a, Operand b);

/// Whether an element is NaN.
[[nodiscard]] WEFT_API Array isnan(const Array& x);
/// Whether an element is infinite.
[[nodiscard]] WEFT_API Array isinf(const Array& x);
/// Whether an element is neither NaN nor infinite.
[[nodiscard]] WEFT_API Array isfinite(const Array& x);
/// Whether the sign bit is set, as it is in -0.
[[nodiscard]] WEFT_API Array signbit(const Array& x);
/// Whether `abs(a - b) <= atol + rtol * abs(b)`. Equal infinities are close; NaN is not.
[[nodiscard]] WEFT_API Array isclose(const Array& a, const Array& b, double rtol = 1e-5,
                                     double atol = 1e-8);
/// Whether an element is zero.
[[nodiscard]] WEFT_API Array logical_not(const Array& x);
/// Whether both are non-zero.
[[nodiscard]] WEFT_API Array logical_and(Operand a, Operand b);
/// Whether either is non-zero.
[[nodiscard]] WEFT_API Array logical_or(Operand a, Operand b);
/// Whether exactly one is non-zero.
[[nodiscard]] WEFT_API Array logical_xor(Operand a, Operand b);
/// `logical_not`.
[[nodiscard]] WEFT_API Array operator!(const Array& x);
/// `logical_and`.
[[nodiscard]] WEFT_API Array operator&&(Operand a, Operand b);
/// `logical_or`.
[[nodiscard]] WEFT_API Array operator||(Operand a, Operand b);

/// `a` where `condition` is non-zero, and `b` elsewhere.
[[nodiscard]] WEFT_API Array where(const Array& condition, Operand a, Operand b);
/// The matrix of `a[i] * b[j]`, with both flattened.
[[nodiscard]] WEFT_API Array outer(const Array& a, const Array& b);

// ---- Tests of whole arrays, which evaluate and wait

/// Whether the shapes and all elements are equal.
[[nodiscard]] WEFT_API bool array_equal(const Array& a, const Array& b);
/// Whether `isclose` holds everywhere.
[[nodiscard]] WEFT_API bool allclose(const Array& a, const Array& b, double rtol = 1e-5,
                                     double atol = 1e-8);

}  // namespace weft
