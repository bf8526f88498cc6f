// Element types.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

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
  float64
};
using enum DType;

namespace detail {
inline constexpr std::array itemsizes{1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
}

/// The bytes that one element takes.
[[nodiscard]] constexpr int itemsize(DType dtype) {
  return detail::itemsizes[static_cast<std::size_t>(dtype)];
}

namespace detail {

/// NumPy's name for the dtype.
constexpr std::string_view name_of(DType dtype) {
  constexpr std::array names{"bool",     "int8",    "int16",  "int32",  "int64",
                             "uint8",    "uint16",  "uint32", "uint64", "float16",
                             "bfloat16", "float32", "float64"};
  return names[static_cast<std::size_t>(dtype)];
}

constexpr bool is_signed(DType dtype) { return dtype >= int8 && dtype <= int64; }
constexpr bool is_unsigned(DType dtype) { return dtype >= uint8 && dtype <= uint64; }
constexpr bool is_integer(DType dtype) { return is_signed(dtype) || is_unsigned(dtype); }
constexpr bool is_float(DType dtype) { return dtype >= float16; }
constexpr bool is_half(DType dtype) { return dtype == float16 || dtype == bfloat16; }

}  // namespace detail
}  // namespace weft
