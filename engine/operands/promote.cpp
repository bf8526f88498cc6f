#include "engine/operands/promote.hpp"

#include <algorithm>
#include <limits>

#include <weft/elementwise.hpp>

#include "engine/graph/fail.hpp"
#include "engine/graph/place.hpp"
#include "engine/graph/primitives.hpp"
#include "engine/operands/affine.hpp"

namespace weft::ops {
namespace {

enum class Category : std::uint8_t { boolean, integer, real, complex };

Category kind_of(DType dtype) {
  if (is_inexact(dtype)) return is_float(dtype) ? Category::real : Category::complex;
  return dtype == bool_ ? Category::boolean : Category::integer;
}

DType wider(DType a, DType b) { return itemsize(a) >= itemsize(b) ? a : b; }

/// A loop's counter in another integer dtype, which it has to fit as a number would.
Array narrowed(const Array& counter, DType dtype) {
  const auto [low, high] = Affine(counter).range();
  Array result = astype(counter, dtype);
  if (fits(static_cast<std::int64_t>(low), dtype) && fits(static_cast<std::int64_t>(high), dtype))
    return result;
  const Array wraps = result != counter;
  const primitive::CheckSite site{
      .operation =
          "a loop's counter, or a number made from it, does not fit the dtype that it meets",
      .axis = 0,
      .extent = 0,
      .kind = primitive::CheckSite::Kind::does_not_fit};
  return result + astype(primitive::check(astype(wraps, int64), 0, 1, site), dtype);
}

/// The smallest dtype that has negative values and holds those of an unsigned one.
DType signed_for(DType dtype) {
  switch (dtype) {
    case uint8: return int16;
    case uint16: return int32;
    case uint32: return int64;
    default: return float64;
  }
}

}  // namespace

DType float_for(DType dtype) {
  if (is_inexact(dtype)) return dtype;
  if (itemsize(dtype) == 1) return float16;
  return itemsize(dtype) == 2 ? float32 : float64;
}

DType complex_for(DType dtype) {
  return real_dtype(float_for(dtype)) == float64 ? complex128 : complex64;
}

void require_real(const char* operation, DType dtype) {
  if (is_complex(dtype))
    fail<DTypeError>(operation, "not defined for {}; take real, imag or abs first", dtype);
}

DType promote(DType a, DType b) {
  if (a == b) return a;
  if (kind_of(a) < kind_of(b)) std::swap(a, b);
  if (b == bool_) return a;
  if (is_complex(a)) return wider(a, complex_for(b));
  if (is_half(a) && is_half(b)) return float32;
  if (is_float(a)) return wider(a, float_for(b));
  if (is_signed(a) == is_signed(b)) return wider(a, b);
  return is_signed(a) ? wider(signed_for(b), a) : wider(signed_for(a), b);
}

DType promote(std::span<const DType> dtypes) {
  // Promotion is not associative: int8, uint8 and float16 give float16 only if the float is first.
  DType result = *std::ranges::max_element(dtypes, {}, kind_of);
  for (const DType dtype : dtypes) result = promote(result, dtype);
  return result;
}

DType promote_weak(DType array, DType number) {
  if (kind_of(number) <= kind_of(array)) return array;
  if (is_complex(number)) return is_float(array) ? complex_for(array) : complex128;
  return is_float(number) ? float64 : int64;
}

bool casts_in_kind(DType from, DType to) {
  return kind_of(from) <= kind_of(to) && !(is_signed(from) && is_unsigned(to));
}

DType promote_operands(const Operand& a, const Operand& b) {
  const DType first = dtype_of(a);
  const DType second = dtype_of(b);
  if (!is_weakly_typed(b))
    return is_weakly_typed(a) ? promote_weak(second, first) : promote(first, second);
  return promote_weak(is_weakly_typed(a) ? promote_weak(bool_, first) : first, second);
}

void require_fit(const char* operation, Number number, DType dtype) {
  if (!fits(number, dtype)) {
    fail<DTypeError>(operation, "the number {} does not fit {}", to_string(number), dtype);
  }
}

bool is_fitting_number(const Operand& operand, DType dtype) {
  if (const Number* number = detail::Access::number(operand)) return fits(*number, dtype);
  return holds(operand, [dtype](Number number) { return fits(number, dtype); });
}

Array cast_operand(const char* operation, Operand&& operand, DType dtype) {
  if (is_complex(dtype) && is_weak(operand))
    return astype(converted(operand, real_dtype(dtype)), dtype);
  if (is_complex(dtype_of(operand)) && !is_complex(dtype) && dtype != bool_) {
    fail<DTypeError>(operation, "{} values do not go into {}; take real, imag or abs first",
                     dtype_of(operand), dtype);
  }
  if (!is_weak(operand) && is_weakly_typed(operand) && dtype_of(operand) == int64 &&
      is_integer(dtype))
    return narrowed(detail::Access::take_array(std::move(operand)), dtype);
  if (!is_weak(operand)) return astype(detail::Access::take_array(std::move(operand)), dtype);
  if (is_integer(dtype) && !is_fitting_number(operand, dtype))
    require_fit(operation, peek(operand), dtype);
  return converted(operand, dtype);
}

Array constant(Number number, DType dtype, const Shape& shape) {
  if (is_complex(dtype)) {
    return number.bits == 0 ? primitive::number(0, dtype, shape)
                            : astype(constant(number, real_dtype(dtype), shape), dtype);
  }
  return primitive::number(to_bits(number, dtype), dtype, shape);
}

Array constant_beside(const Array& x, Number number, DType dtype, const Shape& shape) {
  return primitive::placed(constant(number, dtype, shape), engine::place_of(x));
}

Array on_default_device(Array x) {
  return primitive::placed(std::move(x), engine::default_place());
}

Array saturate_to_int64(const Array& integers) {
  if (integers.dtype() != uint64) return astype(integers, int64);
  return astype(minimum(integers, std::numeric_limits<std::int64_t>::max()), int64);
}

}  // namespace weft::ops
