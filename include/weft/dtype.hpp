// Element types.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <weft/export.hpp>

namespace weft {

/// The type of an array's elements. The names are also in `weft` itself: `weft::float32`.
enum class DType : std::uint8_t {
  bool_,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128
};
using enum DType;

namespace detail {
inline constexpr std::array itemsizes{1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
}

/// The bytes that one element takes.
[[nodiscard]] constexpr int itemsize(DType dtype) {
  return detail::itemsizes[static_cast<std::size_t>(dtype)];
}

namespace detail {

/// NumPy's name for the dtype.
constexpr std::string_view name_of(DType dtype) {
  constexpr std::array names{"bool",     "int8",    "int16",   "int32",     "int64",
                             "uint8",    "uint16",  "uint32",  "uint64",    "float16",
                             "bfloat16", "float32", "float64", "complex64", "complex128"};
  return names[static_cast<std::size_t>(dtype)];
}

constexpr bool is_signed(DType dtype) { return dtype >= int8 && dtype <= int64; }
constexpr bool is_unsigned(DType dtype) { return dtype >= uint8 && dtype <= uint64; }
constexpr bool is_integer(DType dtype) { return is_signed(dtype) || is_unsigned(dtype); }
constexpr bool is_float(DType dtype) { return dtype >= float16 && dtype <= float64; }
constexpr bool is_complex(DType dtype) { return dtype >= complex64; }
constexpr bool is_inexact(DType dtype) { return dtype >= float16; }
constexpr bool is_half(DType dtype) { return dtype == float16 || dtype == bfloat16; }

/// The dtype of a complex one's parts. Any other is its own.
constexpr DType real_dtype(DType dtype) {
  return dtype == complex64 ? float32 : dtype == complex128 ? float64 : dtype;
}

}  // namespace detail
/// The dtype of an operation on arrays of these two.
[[nodiscard]] WEFT_API DType result_type(DType a, DType b);

/// Whether `to` is what the two promote to, which is NumPy's safe casting.
[[nodiscard]] inline bool can_cast(DType from, DType to) { return result_type(from, to) == to; }

struct FloatInfo {
  int bits;
  double eps, max, min, smallest_normal;
};
/// The limits of a float dtype, or of a complex one's parts.
[[nodiscard]] WEFT_API FloatInfo finfo(DType dtype);

struct IntegerInfo {
  int bits;
  std::uint64_t max;
  std::int64_t min;
};
/// The limits of an integer dtype.
[[nodiscard]] WEFT_API IntegerInfo iinfo(DType dtype);

}  // namespace weft
