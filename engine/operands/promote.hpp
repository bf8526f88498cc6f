// NumPy 2's rules for dtypes, and the way from an operand to an array of the dtype that they
// choose.
#pragma once

#include <span>

#include <weft/array.hpp>

#include "engine/graph/place.hpp"
#include "engine/operands/numbers.hpp"

namespace weft::ops {

using detail::is_complex;
using detail::is_float;
using detail::is_half;
using detail::is_inexact;
using detail::is_integer;
using detail::is_signed;
using detail::is_unsigned;
using detail::real_dtype;

/// The dtype of an operation on arrays of these dtypes. bfloat16 behaves as float16 does, and the
/// two together give float32.
DType promote(DType a, DType b);
DType promote(std::span<const DType> dtypes);

/// The dtype of an operation on an array and a weak number, whose own dtype gives only its kind.
DType promote_weak(DType array, DType number);

/// A float dtype itself; for any other, the smallest float that holds its values, or float64.
DType float_for(DType dtype);

/// The smallest complex dtype that holds this one's values.
DType complex_for(DType dtype);

/// Raises a DTypeError for a complex dtype.
void require_real(const char* operation, DType dtype);

/// The dtype in which a composite or an accumulation is computed, to be rounded once at the end.
constexpr DType working_dtype(DType dtype) { return is_half(dtype) ? float32 : dtype; }

/// NumPy's `same_kind` rule: a cast may narrow, but not go from float to integer, from signed to
/// unsigned, or to bool.
bool casts_in_kind(DType from, DType to);

/// For a number, one of bool, int64, uint64 and float64.
inline DType dtype_of(const Operand& operand) {
  const Number* number = detail::Access::number(operand);
  return number != nullptr ? number->dtype
                           : detail::Handle::node(detail::Access::array(operand)).dtype;
}

DType promote_operands(const Operand& a, const Operand& b);

/// The dtype of an operation on the two.
inline DType result_type(const Operand& a, const Operand& b) {
  const DType dtype = dtype_of(a);
  return dtype == dtype_of(b) && dtype != uint64 ? dtype : promote_operands(a, b);
}

/// Raises a DTypeError for a number that would wrap or saturate.
void require_fit(const char* operation, Number number, DType dtype);

bool is_fitting_number(const Operand& operand, DType dtype);

Array cast_operand(const char* operation, Operand&& operand, DType dtype);

/// The operand in `dtype`. A number that does not fit is a DTypeError; an array is cast.
inline Array to_array(const char* operation, Operand&& operand, DType dtype) {
  if (dtype_of(operand) == dtype) {
    if (const Number* number = detail::Access::number(operand))
      return primitive::number(number->bits, dtype);
    if (!is_weak(operand)) return detail::Access::take_array(std::move(operand));
  }
  return cast_operand(operation, std::move(operand), dtype);
}

/// `number` in `dtype`, all over `shape`.
Array constant(Number number, DType dtype, const Shape& shape = {});

/// The same as an operation's result, which is on the device of its operand `x`.
Array constant_beside(const Array& x, Number number, DType dtype, const Shape& shape = {});

/// A new array that was made from numbers and iotas, on the default device.
Array on_default_device(Array x);

/// An integer array as int64, in which a uint64 too large for that stays too large for any axis.
Array saturate_to_int64(const Array& integers);

}  // namespace weft::ops
