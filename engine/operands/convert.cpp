#include "engine/operands/convert.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstring>
#include <limits>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "runtime/system/cpu.hpp"

namespace weft::ops {
namespace {

static_assert(std::endian::native == std::endian::little, "a number is kept in the low bytes");

/// A float narrower than double, converted with integer arithmetic: C++20 has no 16-bit floats.
template <class Bits, int exponent_bits>
struct Narrow {
  static constexpr int fraction_bits = 8 * sizeof(Bits) - 1 - exponent_bits;
  static constexpr int bias = (1 << (exponent_bits - 1)) - 1;
  static constexpr std::uint64_t hidden_bit = std::uint64_t{1} << fraction_bits;
  static constexpr std::uint64_t sign_bit = hidden_bit << exponent_bits;
  static constexpr std::uint64_t infinity = sign_bit - hidden_bit;
  static constexpr int dropped_bits = 52 - fraction_bits;

  /// Rounds to nearest, and ties to even.
  static Narrow nearest(double value) {
    const auto wide = std::bit_cast<std::uint64_t>(value);
    const std::uint64_t sign = std::signbit(value) ? sign_bit : 0;
    const std::uint64_t fraction = wide & ((std::uint64_t{1} << 52) - 1);
    if (std::isnan(value)) {
      return {static_cast<Bits>(sign | infinity | hidden_bit / 2 | fraction >> dropped_bits)};
    }
    const int exponent = static_cast<int>(wide >> 52 & 0x7ff) - 1023 + bias;
    const int shift = dropped_bits + std::max(1 - exponent, 0);
    if (shift > 53) return {static_cast<Bits>(sign)};

    const std::uint64_t significand = fraction | std::uint64_t{1} << 52;
    const std::uint64_t half = std::uint64_t{1} << (shift - 1);
    const std::uint64_t rounded = (significand + half - 1 + (significand >> shift & 1)) >> shift;
    // The hidden bit of `rounded` adds the 1 that is taken from the exponent, or 2 after a carry.
    const std::uint64_t magnitude = std::max(exponent - 1, 0) * hidden_bit + rounded;
    return {static_cast<Bits>(sign | std::min(magnitude, infinity))};
  }

  double value() const {
    const std::uint64_t magnitude = bits & (sign_bit - 1);
    const std::uint64_t shifted = magnitude << dropped_bits;
    double result = 0;
    if (magnitude >= infinity) {
      result = std::bit_cast<double>(shifted | std::uint64_t{0x7ff} << 52);
    } else if (magnitude >= hidden_bit) {
      result = std::bit_cast<double>(shifted + (std::uint64_t{1023 - bias} << 52));
    } else {
      constexpr auto least =
          std::bit_cast<double>(std::uint64_t{1024 - bias - fraction_bits} << 52);
      result = static_cast<double>(magnitude) * least;
    }
    return (bits & sign_bit) != 0 ? -result : result;
  }

  Bits bits;
};

using Float16 = Narrow<std::uint16_t, 5>;
using BFloat16 = Narrow<std::uint16_t, 8>;

/// Borrowed memory may hold any byte, which a C++ bool must not.
struct Bool {
  std::uint8_t byte;
};

template <class Visitor>
void with_element(DType dtype, Visitor visitor) {
  switch (dtype) {
    case bool_: return visitor(Bool{});
    case int8: return visitor(std::int8_t{});
    case int16: return visitor(std::int16_t{});
    case int32: return visitor(std::int32_t{});
    case int64: return visitor(std::int64_t{});
    case uint8: return visitor(std::uint8_t{});
    case uint16: return visitor(std::uint16_t{});
    case uint32: return visitor(std::uint32_t{});
    case uint64: return visitor(std::uint64_t{});
    case float16: return visitor(Float16{});
    case bfloat16: return visitor(BFloat16{});
    case float32: return visitor(float{});
    case float64: return visitor(double{});
    case complex64:
    case complex128: throw InternalError("a complex number is taken for a real one");
  }
}

/// The element's exact value, as a C++ integer or a double.
template <class From>
auto value_of(From element) {
  if constexpr (std::same_as<From, Bool>) {
    return element.byte != 0 ? 1 : 0;
  } else if constexpr (std::same_as<From, float>) {
    return double{element};
  } else if constexpr (std::is_arithmetic_v<From>) {
    return +element;
  } else {
    return element.value();
  }
}

/// A double that rounds to 16 bits as the integer itself would. What a double cannot hold is folded
/// into one low bit, so that a value just past a tie does not become the tie.
double sticky_double(std::integral auto value) {
  const bool negative = std::cmp_less(value, 0);
  auto magnitude = static_cast<std::uint64_t>(value);
  if (negative) magnitude = -magnitude;
  constexpr std::uint64_t low = 0x7ff;
  if (magnitude >> 53 != 0 && (magnitude & low) != 0) magnitude = (magnitude & ~low) | (low + 1);
  return negative ? -static_cast<double>(magnitude) : static_cast<double>(magnitude);
}

template <class To>
To element_from(std::integral auto value) {
  if constexpr (std::same_as<To, Bool>) {
    return {value != 0};
  } else if constexpr (std::is_arithmetic_v<To>) {
    return static_cast<To>(value);
  } else {
    return To::nearest(sticky_double(value));
  }
}

template <class To>
To element_from(double value) {
  if constexpr (std::same_as<To, Bool>) {
    return {std::bit_cast<std::uint64_t>(value) << 1 != 0};
  } else if constexpr (std::integral<To>) {
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<double>(Limits::max())) return Limits::max();
    if (value <= static_cast<double>(Limits::min())) return Limits::min();
    return std::isnan(value) ? To{0} : static_cast<To>(value);
  } else if constexpr (std::floating_point<To>) {
    return static_cast<To>(value);
  } else {
    return To::nearest(value);
  }
}

template <class T>
T read_as(const void* element, DType dtype) {
  T value{};
  convert(element, dtype, &value, detail::dtype_of<T>(), 1);
  return value;
}

void widen_to_complex(const void* source, DType from, void* destination, DType to,
                      std::size_t count) {
  if (detail::is_complex(from)) {
    throw DTypeError(fmt::format("{} values do not convert to {}; take real, imag or abs first",
                                 detail::name_of(from), detail::name_of(to)));
  }
  const DType part = detail::real_dtype(to);
  const std::size_t size = itemsize(part);
  auto* const out = static_cast<std::byte*>(destination);
  convert(source, from, out, part, count);
  for (std::size_t i = count; i-- > 0;) {
    std::memmove(out + 2 * i * size, out + i * size, size);
    std::memset(out + (2 * i + 1) * size, 0, size);
  }
}

}  // namespace

void convert(const void* source, DType from, void* destination, DType to, std::size_t count) {
  if (detail::is_complex(from) != detail::is_complex(to))
    return widen_to_complex(source, from, destination, to, count);
  if (detail::is_complex(from))
    return convert(source, detail::real_dtype(from), destination, detail::real_dtype(to),
                   2 * count);
  if (count == 0) return;
  if (from == to && from != bool_) {
    std::memcpy(destination, source, count * itemsize(from));
    return;
  }
  const runtime::FloatMode mode;
  const auto* in = static_cast<const std::byte*>(source);
  auto* out = static_cast<std::byte*>(destination);
  with_element(from, [=]<class From>(From /*type*/) {
    with_element(to, [=]<class To>(To /*type*/) {
      for (std::size_t i = 0; i < count; ++i) {
        From element;
        std::memcpy(&element, in + i * sizeof(From), sizeof(From));
        const To converted = element_from<To>(value_of(element));
        std::memcpy(out + i * sizeof(To), &converted, sizeof(To));
      }
    });
  });
}

Number widened(const void* element, DType dtype) {
  if (detail::is_float(dtype)) return read_as<double>(element, dtype);
  if (dtype == uint64) return read_as<std::uint64_t>(element, dtype);
  return read_as<std::int64_t>(element, dtype);
}

double to_double(Number number, DType dtype) {
  const std::uint64_t bits = to_bits(number, dtype);
  return read_as<double>(&bits, dtype);
}

bool fits(Number number, DType dtype) {
  if (!detail::is_integer(dtype)) return true;
  if (number.dtype == uint64) return dtype == uint64;
  const bool is_signed = detail::is_signed(dtype);
  const int value_bits = 8 * itemsize(dtype) - (is_signed ? 1 : 0);
  if (number.dtype == float64) {
    const runtime::FloatMode mode;
    const double whole = std::trunc(std::bit_cast<double>(number.bits));
    const double end = std::ldexp(1.0, value_bits);
    return whole >= (is_signed ? -end : 0) && whole < end;
  }
  const std::int64_t excess = static_cast<std::int64_t>(number.bits) >> std::min(value_bits, 63);
  return excess == 0 || (is_signed && excess == -1);
}

bool is_negative(Number number) {
  if (number.dtype == int64) return static_cast<std::int64_t>(number.bits) < 0;
  const runtime::FloatMode mode;
  return to_double(number) < 0;
}

std::string to_string(Number number) {
  const runtime::FloatMode mode;
  if (number.dtype == float64) return fmt::to_string(std::bit_cast<double>(number.bits));
  if (number.dtype == uint64) return fmt::to_string(number.bits);
  return fmt::to_string(static_cast<std::int64_t>(number.bits));
}

}  // namespace weft::ops

namespace weft {

double detail::nearest_double(float value) { return ops::read_as<double>(&value, float32); }

// The x87 unit has a mode of its own, which no other part of Weft meets, so this uses integers. Its
// format and IEEE's 128-bit one have the same sign and exponent.
double detail::nearest_double(long double value) {
  __extension__ using Wide = unsigned __int128;
  constexpr Wide one = 1;
  constexpr bool is_x87 = std::numeric_limits<long double>::digits == 64;
  Wide bits = 0;
  std::memcpy(&bits, &value, is_x87 ? 10 : 16);
  const auto sign_and_exponent = static_cast<std::uint16_t>(bits >> (is_x87 ? 64 : 112));
  // With its leading bit, and with a last bit that is set if any after it is.
  const auto significand =
      static_cast<std::uint64_t>(is_x87 ? bits : one << 63 | bits >> 49 | Wide{bits << 79 != 0});
  const int biased = sign_and_exponent & 0x7fff, exponent = biased - 16383 + 1023;
  const int shift = 11 + std::max(1 - exponent, 0);
  constexpr std::uint64_t infinity = std::uint64_t{0x7ff} << 52, quiet = std::uint64_t{1} << 51;
  std::uint64_t magnitude = 0;
  if (biased == 0x7fff && significand << 1 != 0) {
    magnitude = infinity | quiet | significand >> 11;
  } else if (exponent >= 0x7ff) {
    magnitude = infinity;
  } else if (shift <= 64) {
    const Wide whole = significand;
    const auto rounded = (whole + (one << (shift - 1)) - 1 + (whole >> shift & 1)) >> shift;
    magnitude = (static_cast<std::uint64_t>(std::max(exponent - 1, 0)) << 52) +
                static_cast<std::uint64_t>(rounded);
  }
  return std::bit_cast<double>(static_cast<std::uint64_t>(sign_and_exponent >> 15) << 63 |
                               magnitude);
}

}  // namespace weft
