#include "engine/io/float_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string_view>

#include <fmt/format.h>

namespace weft::io {
namespace {

constexpr int array_precision = 8;

/// Where NumPy changes to scientific notation.
struct Thresholds {
  double large_scalar, large_in_array;
  // NumPy tests these two in the array's own dtype, so they allow for its rounding.
  double small_in_array, ratio_in_array;
};

Thresholds thresholds(DType dtype) {
  if (dtype == float16) return {1e3, 1e3, 1e-4, 1000.25};
  if (dtype == float64) return {1e16, 1e8, 1e-4, 1000};
  return {1e6, 1e6, 1e-4F, 1000 + 0x1p-15};
}

/// A magnitude: the first digit counts 10^exponent.
struct Decimal {
  std::string digits;
  int exponent = 0;

  int digits_after_first() const { return static_cast<int>(digits.size()) - 1; }
};

/// With the fewest digits that identify a float or a double, or rounded to a precision if given.
template <class Float, class... Precision>
Decimal to_decimal(Float magnitude, Precision... precision) {
  std::array<char, 64> text{};
  std::to_chars(text.begin(), text.end(), magnitude, std::chars_format::scientific, precision...);
  const std::string_view written = text.data();
  const std::size_t e = written.find('e');
  Decimal result{std::string(written.substr(0, e)), std::stoi(&text[e + 1])};
  std::erase(result.digits, '.');
  return result;
}

Decimal without_trailing_zeros(Decimal number) {
  while (number.digits.size() > 1 && number.digits.back() == '0') number.digits.pop_back();
  return number;
}

/// The standard library has no float16, so this tries more and more digits.
Decimal shortest_float16(double magnitude) {
  if (magnitude == 0) return {"0"};
  const int binade = std::max(std::ilogb(magnitude), -14);
  const double step = std::ldexp(1, binade - 10);
  const bool closer_below = binade > -14 && magnitude == std::ldexp(1, binade);
  const double low = magnitude - step / (closer_below ? 4 : 2), high = magnitude + step / 2;
  const bool wins_ties = std::fmod(magnitude, 2 * step) == 0;

  for (int precision = 0;; ++precision) {
    const Decimal nearest = to_decimal(magnitude, precision);
    // Above a power of two there is more room, so the next decimal up may do when this does not.
    for (const int up : {0, 1}) {
      const std::string text =
          fmt::format("{}e{}", std::stol(nearest.digits) + up, nearest.exponent - precision);
      double value = 0;
      std::from_chars(text.data(), text.data() + text.size(), value);
      if (wins_ties ? low <= value && value <= high : low < value && value < high) {
        return to_decimal(value);
      }
    }
  }
}

Decimal shortest(double value, DType dtype) {
  const double magnitude = std::abs(value);
  if (dtype == float16) return shortest_float16(magnitude);
  return dtype == float64 ? to_decimal(magnitude) : to_decimal(static_cast<float>(magnitude));
}

/// The text on either side of the point.
struct Parts {
  std::string whole, fraction;
  int exponent = 0;
};

std::string sign_of(double value) { return std::signbit(value) ? "-" : ""; }

Parts scientific(double value, const Decimal& number) {
  return {sign_of(value) + number.digits[0], number.digits.substr(1), number.exponent};
}

Parts positional(double value, Decimal number) {
  if (number.exponent < 0) number.digits.insert(0, -number.exponent, '0');
  const std::size_t point = std::max(number.exponent, 0) + 1;
  if (number.digits.size() < point) number.digits.resize(point, '0');
  return {sign_of(value) + number.digits.substr(0, point), number.digits.substr(point)};
}

std::string non_finite_text(double value) {
  return std::isnan(value) ? "nan" : sign_of(value) + "inf";
}

bool needs_scientific(std::span<const double> values, DType dtype) {
  double least = INFINITY, greatest = 0;
  for (const double value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    least = std::min(least, std::abs(value));
    greatest = std::max(greatest, std::abs(value));
  }
  const Thresholds limit = thresholds(dtype);
  return greatest >= limit.large_in_array || least < limit.small_in_array ||
         greatest / least > limit.ratio_in_array;
}

/// How the finite elements of one array are written, so that their points line up.
class Notation {
 public:
  Notation(std::span<const double> values, DType dtype)
      : dtype_(dtype), scientific_(needs_scientific(values, dtype)) {
    for (const double value : values) {
      if (!std::isfinite(value)) continue;
      const Parts parts = split(value);
      fraction_width_ = std::max(fraction_width_, static_cast<int>(parts.fraction.size()));
      if (std::abs(parts.exponent) >= 100) exponent_width_ = 3;
    }
  }

  /// Padded on the right only.
  std::string write(double value) const {
    Parts parts = split(value);
    if (!scientific_) return fmt::format("{}.{:<{}}", parts.whole, parts.fraction, fraction_width_);
    // A number that needs fewer digits than the others is lengthened by its true ones, not zeros.
    if (std::ssize(parts.fraction) < fraction_width_) {
      parts = scientific(value, to_decimal(std::abs(value), fraction_width_));
    }
    return fmt::format("{}.{}e{:+0{}}", parts.whole, parts.fraction, parts.exponent,
                       exponent_width_ + 1);
  }

 private:
  Parts split(double value) const {
    Decimal number = shortest(value, dtype_);
    const int allowed = array_precision + (scientific_ ? 0 : number.exponent);
    if (number.digits_after_first() > allowed) {
      number = without_trailing_zeros(to_decimal(std::abs(value), allowed));
    }
    return scientific_ ? scientific(value, number) : positional(value, number);
  }

  DType dtype_;
  bool scientific_;
  int fraction_width_ = 0, exponent_width_ = 2;
};

}  // namespace

double float16_value(std::uint16_t bits) {
  const int exponent = bits >> 10 & 0x1f, fraction = bits & 0x3ff;
  double magnitude = std::ldexp(exponent > 0 ? fraction + 0x400 : 2 * fraction, exponent - 25);
  if (exponent == 0x1f) magnitude = fraction ? NAN : INFINITY;
  return bits & 0x8000 ? -magnitude : magnitude;
}

std::string float_text(double value, DType dtype) {
  if (!std::isfinite(value)) return non_finite_text(value);
  const double magnitude = std::abs(value);
  if (value == 0 || (magnitude >= 1e-4 && magnitude < thresholds(dtype).large_scalar)) {
    const Parts parts = positional(value, shortest(value, dtype));
    return fmt::format("{}.{:0<1}", parts.whole, parts.fraction);
  }
  const Parts parts = scientific(value, shortest(value, dtype));
  return fmt::format("{}{}{}e{:+03}", parts.whole, parts.fraction.empty() ? "" : ".",
                     parts.fraction, parts.exponent);
}

std::vector<std::string> float_texts(std::span<const double> values, DType dtype) {
  const Notation notation(values, dtype);
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const double value : values) {
    texts.push_back(std::isfinite(value) ? notation.write(value) : non_finite_text(value));
  }
  return texts;
}

}  // namespace weft::io
