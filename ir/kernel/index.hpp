// Index arithmetic in a normal form, with known ranges.
#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <tuple>
#include <vector>

#include "ir/kernel/kernel.hpp"

namespace weft::ir {

/// The least and the greatest that an int64 may be. Arithmetic that overflows gives the whole
/// range.
struct Range {
  Dim low = std::numeric_limits<std::int64_t>::min();
  Dim high = std::numeric_limits<std::int64_t>::max();

  bool known() const { return !low.is(Range{}.low) && !high.is(Range{}.high); }
  bool within(Range other) const { return low >= other.low && high <= other.high; }
};

Range operator+(Range a, Range b);
Range operator*(Range a, Dim factor);
Range intersection(Range a, Range b);

/// `offset + sum(factor * value)`. A remainder is written `x - c * (x / c)`, so an index that is
/// split into coordinates and joined again cancels back to what it was, with no rule for it. That
/// is why the range is carried along: it is often tighter than the terms' ranges show.
struct Index {
  struct Term {
    ValueId value;
    Dim factor;
    auto operator<=>(const Term&) const = default;
  };

  Index(Dim constant = 0) : offset(constant), range{constant, constant} {}
  Index(std::integral auto constant) : Index(Dim(constant)) {}
  Index(ValueId value, Range range) : terms{{value, 1}}, offset(0), range(range) {}

  bool is_constant() const { return terms.empty(); }
  /// The value that this index is, with no factor or offset, or `none`.
  ValueId plain() const;

  bool operator==(const Index& other) const {
    return offset == other.offset && terms == other.terms;
  }
  bool operator<(const Index& other) const {
    return std::tie(offset, terms) < std::tie(other.offset, other.terms);
  }

  std::vector<Term> terms;  ///< by value, and with no factor of 0
  Dim offset;
  Range range;
};

Index operator+(const Index& a, const Index& b);
Index operator*(Index a, Dim factor);
inline Index operator-(const Index& a, const Index& b) { return a + b * -1; }

/// One index for each axis of an array.
using Point = std::vector<Index>;

/// The row-major position of `point` in `shape`.
Index ravel(const Point& point, const Extents& shape);

}  // namespace weft::ir
