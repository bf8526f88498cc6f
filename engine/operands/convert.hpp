// Conversions between dtypes on the host, which give the same bits as a kernel's `cast`
// whatever floating-point mode the host has set.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>

#include <weft/arguments.hpp>

namespace weft::ops {

using detail::Number;

inline constexpr double infinity = std::numeric_limits<double>::infinity(),
                        not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Converts `count` elements. Integers wrap, floats saturate into integers, and NaN gives 0.
void convert(const void* source, DType from, void* destination, DType to, std::size_t count);

/// The number converted likewise, as `primitive::number` takes it.
inline std::uint64_t to_bits(Number number, DType dtype) {
  if (number.dtype == dtype) return number.bits;
  if (const auto whole = static_cast<std::int32_t>(number.bits);
      dtype == float64 && number.dtype == int64 && whole == number.as<std::int64_t>())
    return std::bit_cast<std::uint64_t>(static_cast<double>(whole));  // which is exact
  std::uint64_t bits = 0;
  convert(&number.bits, number.dtype, &bits, dtype, 1);
  return bits;
}

Number widened(const void* element, DType dtype);

/// The exact value of one element.
inline Number load(const void* element, DType dtype) {
  if (dtype != float64 && dtype != int64) return widened(element, dtype);
  Number number;
  std::memcpy(&number.bits, element, sizeof number.bits);
  number.dtype = dtype;
  return number;
}

/// The nearest double, after the number has been converted to `dtype`.
double to_double(Number number, DType dtype = float64);

/// Whether converting would neither wrap nor saturate. Any number fits a float dtype and bool.
bool fits(Number number, DType dtype);

bool is_negative(Number number);
std::string to_string(Number number);

}  // namespace weft::ops
