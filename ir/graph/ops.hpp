// The elementwise operations and the ways to combine values, with their properties.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include <weft/dtype.hpp>

namespace weft::ir {

using detail::is_complex;
using detail::is_float;
using detail::is_half;
using detail::is_inexact;
using detail::is_integer;
using detail::is_signed;
using detail::is_unsigned;
using detail::name_of;
using detail::real_dtype;

/// The dtypes that an operation's operands may have. Promotion has happened by now.
enum class Domain : std::uint8_t {
  any,
  numbers,   ///< all but bool
  floats,    ///< 16-bit ones too
  integers,  ///< without bool
  bits,      ///< integers and bool
};

// Each op means what NumPy's ufunc does. All operands have one dtype, which is also the result's,
// except that a predicate gives bool, `select` takes a bool first, and `cast` and `bitcast` name
// their result. The cost is roughly in vector instructions, for fusion's use.
//
//  name          operands  domain    predicate  cost
// clang-format off
#define WEFT_OPS(ROW)                           \
  ROW(cast,          1,     any,      false,  1) \
  ROW(bitcast,       1,     numbers,  false,  0) \
  ROW(select,        3,     any,      false,  1) \
  ROW(negate,        1,     numbers,  false,  1) \
  ROW(invert,        1,     bits,     false,  1) \
  ROW(abs,           1,     numbers,  false,  1) \
  ROW(sign,          1,     numbers,  false,  2) \
  ROW(signbit,       1,     floats,   true,   1) \
  ROW(floor,         1,     floats,   false,  1) \
  ROW(ceil,          1,     floats,   false,  1) \
  ROW(trunc,         1,     floats,   false,  1) \
  ROW(round,         1,     floats,   false,  1) \
  ROW(sqrt,          1,     floats,   false,  6) \
  ROW(exp,           1,     floats,   false, 14) \
  ROW(expm1,         1,     floats,   false, 40) \
  ROW(log,           1,     floats,   false, 18) \
  ROW(log1p,         1,     floats,   false, 40) \
  ROW(log2,          1,     floats,   false, 40) \
  ROW(log10,         1,     floats,   false, 40) \
  ROW(sin,           1,     floats,   false, 20) \
  ROW(cos,           1,     floats,   false, 20) \
  ROW(tan,           1,     floats,   false, 40) \
  ROW(asin,          1,     floats,   false, 40) \
  ROW(acos,          1,     floats,   false, 40) \
  ROW(atan,          1,     floats,   false, 40) \
  ROW(sinh,          1,     floats,   false, 40) \
  ROW(cosh,          1,     floats,   false, 40) \
  ROW(tanh,          1,     floats,   false, 20) \
  ROW(asinh,         1,     floats,   false, 60) \
  ROW(acosh,         1,     floats,   false, 60) \
  ROW(atanh,         1,     floats,   false, 60) \
  ROW(erf,           1,     floats,   false, 24) \
  ROW(sigmoid,       1,     floats,   false, 20) \
  ROW(add,           2,     numbers,  false,  1) \
  ROW(subtract,      2,     numbers,  false,  1) \
  ROW(multiply,      2,     numbers,  false,  1) \
  ROW(divide,        2,     floats,   false,  4) \
  ROW(floor_divide,  2,     numbers,  false, 20) \
  ROW(remainder,     2,     numbers,  false, 20) \
  ROW(pow,           2,     numbers,  false, 60) \
  ROW(minimum,       2,     any,      false,  2) \
  ROW(maximum,       2,     any,      false,  2) \
  ROW(atan2,         2,     floats,   false, 60) \
  ROW(hypot,         2,     floats,   false, 30) \
  ROW(copysign,      2,     floats,   false,  2) \
  ROW(logaddexp,     2,     floats,   false, 60) \
  ROW(nextafter,     2,     floats,   false,  8) \
  ROW(bit_and,       2,     bits,     false,  1) \
  ROW(bit_or,        2,     bits,     false,  1) \
  ROW(bit_xor,       2,     bits,     false,  1) \
  ROW(shift_left,    2,     integers, false,  2) \
  ROW(shift_right,   2,     integers, false,  2) \
  ROW(equal,         2,     any,      true,   1) \
  ROW(not_equal,     2,     any,      true,   1) \
  ROW(less,          2,     any,      true,   1) \
  ROW(less_equal,    2,     any,      true,   1)
// clang-format on

enum class Op : std::uint8_t {
#define WEFT_OP_NAME(name, ...) name,
  WEFT_OPS(WEFT_OP_NAME)
#undef WEFT_OP_NAME
};

struct OpInfo {
  std::string_view name;
  int operands;
  Domain domain;
  bool predicate;
  int cost;
};

const OpInfo& info(Op op);
bool contains(Domain domain, DType dtype);

/// What is wrong with a node or a value, or null.
using Fault = const char*;
Fault check_types(Op op, DType result, std::span<const DType> operands);

/// Whether a back end sees 16-bit floats in this op. Lowering does all others in float32.
constexpr bool takes_halves(Op op) {
  return op == Op::cast || op == Op::bitcast || op == Op::select || op == Op::nextafter;
}

/// How a reduction, a scan or a scatter joins two values. `min` and `max` propagate NaN, and are
/// `all` and `any` on bool; `add` and `multiply` do not take bool.
enum class Combine : std::uint8_t {
  add,
  multiply,
  min,
  max,
  argmin,  ///< reductions only: the first position of the least value, or of a NaN
  argmax,  ///< reductions only
  mean,    ///< reductions of floats only. Lowering makes it a sum and a division
  assign,  ///< scatters only: the last value wins
};

std::string_view name_of(Combine combine);

constexpr bool finds_position(Combine combine) {
  return combine == Combine::argmin || combine == Combine::argmax;
}

/// Whether joining two values of this dtype may round, so that their grouping matters.
constexpr bool rounds(Combine combine, DType dtype) {
  return is_float(dtype) && (combine == Combine::add || combine == Combine::multiply);
}

/// The op that joins two values under `add`, `multiply`, `min` or `max`.
Op op_of(Combine combine);

/// The bits of the value that changes nothing under `combine`. For a float sum that is -0.
std::uint64_t identity_bits(Combine combine, DType dtype);

}  // namespace weft::ir
