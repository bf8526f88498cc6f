#include "tests/oracle/tensor.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <sstream>

namespace weft::oracle {
namespace {

Real saturated(Real x, DType dtype) {
  if (std::isnan(x)) return 0;
  const int digits = 8 * itemsize(dtype) - (is_signed(dtype) ? 1 : 0);
  const auto greatest = static_cast<Real>(~uint64_t{0} >> (64 - digits));
  return wrapped(bits_of(std::clamp(x, is_signed(dtype) ? -greatest - 1 : 0, greatest)), dtype);
}

bool same(Real a, Real b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

bool contains(Interval interval, Real x) {
  const bool unbounded = interval.low == -HUGE_VALL && interval.high == HUGE_VALL;
  return unbounded || (interval.low <= x && x <= interval.high);
}

}  // namespace

int64_t product(const Extents& extents) {
  int64_t result = 1;
  for (const int64_t extent : extents) result *= extent;
  return result;
}

Lines::Lines(const Extents& shape, int axis) : length(shape[axis]) {
  for (int k = 0; k < axis; ++k) outer *= shape[k];
  for (int k = axis + 1; k < std::ssize(shape); ++k) inner *= shape[k];
}

Real Format::spacing(Real size) const {
  return std::scalbn(epsilon(), std::ilogb(std::max(size, least_normal)));
}

Format format_of(DType dtype) {
  switch (dtype) {
    case float16: return {11, 0x1p-14L, 65504};
    case bfloat16: return {8, FLT_MIN, 0x1.fep127L};
    case float32: return {FLT_MANT_DIG, FLT_MIN, FLT_MAX};
    default: return {DBL_MANT_DIG, DBL_MIN, DBL_MAX};
  }
}

Real rounded(Real x, DType dtype) {
  if (dtype == float64) return static_cast<double>(x);
  if (dtype == float32) return static_cast<float>(x);
  if (!std::isfinite(x)) return x;
  const Format format = format_of(dtype);
  const Real unit = format.spacing(std::abs(x)), nearest = std::rint(x / unit) * unit;
  return std::abs(nearest) > format.greatest ? std::copysign(HUGE_VALL, x) : nearest;
}

uint64_t bits_of(Real integer) {
  return integer < 0 ? static_cast<uint64_t>(static_cast<int64_t>(integer))
                     : static_cast<uint64_t>(integer);
}

Real wrapped(uint64_t bits, DType dtype) {
  if (dtype == bool_) return bits != 0 ? 1 : 0;
  const int unused = 64 - 8 * itemsize(dtype);
  if (is_signed(dtype)) return static_cast<Real>(static_cast<int64_t>(bits << unused) >> unused);
  return static_cast<Real>(bits << unused >> unused);
}

Real converted(Real x, DType from, DType to) {
  if (to == bool_) return x != 0 ? 1 : 0;
  if (is_float(to)) return rounded(x, to);
  return is_float(from) ? saturated(x, to) : wrapped(bits_of(x), to);
}

std::string difference(const Tensor& expected, const Tensor& actual) {
  if (actual.dtype != expected.dtype) return "the dtype is wrong";
  if (actual.shape != expected.shape) return "the shape is wrong";
  std::vector<int64_t> wrong;
  for (int64_t k = 0; k < expected.size(); ++k) {
    if (same(expected.values[k], actual.values[k])) continue;
    if (expected.leeway.empty() || !contains(expected.leeway[k], actual.values[k])) {
      wrong.push_back(k);
    }
  }
  if (wrong.empty()) return {};
  std::ostringstream text;
  text.precision(20);
  text << wrong.size() << " of " << expected.size() << " elements are wrong, from " << wrong.front()
       << " to " << wrong.back() << "; the first is " << actual.values[wrong.front()]
       << " and should be " << expected.values[wrong.front()];
  return text.str();
}

}  // namespace weft::oracle
