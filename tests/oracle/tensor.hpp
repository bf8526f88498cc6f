// The oracle computes one operation at a time with plain loops, and shares no code with Weft.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <weft/dtype.hpp>

namespace weft::oracle {

using detail::is_float;
using detail::is_integer;
using detail::is_signed;
using std::int64_t;
using std::uint64_t;

/// Holds every value of every dtype exactly.
using Real = long double;
using Extents = std::vector<int64_t>;

/// The values that an element may have. If it is unbounded on both sides, NaN is among them.
struct Interval {
  Real low, high;
};

struct Tensor {
  DType dtype = float32;
  Extents shape{};
  std::vector<Real> values{};      ///< row-major
  std::vector<Interval> leeway{};  ///< for each element; empty if the contract fixes every bit
  bool bad_index = false;          ///< evaluating it must raise an IndexError

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t size() const { return std::ssize(values); }
};

int64_t product(const Extents& extents);

/// A shape, seen from one of its axes.
struct Lines {
  Lines(const Extents& shape, int axis);

  int64_t at(int64_t before, int64_t step, int64_t after) const {
    return (before * length + step) * inner + after;
  }

  int64_t outer = 1, length = 1, inner = 1;
};

/// Of a float dtype.
struct Format {
  int digits;
  Real least_normal, greatest;

  Real epsilon() const { return 2 / static_cast<Real>(uint64_t{1} << digits); }
  /// From a finite magnitude to the next greater one.
  Real spacing(Real size) const;
};
Format format_of(DType dtype);

/// The nearest value of a float dtype.
Real rounded(Real x, DType dtype);

/// An integer in two's complement, and the value that an integer dtype makes of such bits.
uint64_t bits_of(Real integer);
Real wrapped(uint64_t bits, DType dtype);

Real converted(Real x, DType from, DType to);

/// How `actual` departs from `expected`, or an empty string. Zeros have signs, and NaNs do not.
std::string difference(const Tensor& expected, const Tensor& actual);

}  // namespace weft::oracle
