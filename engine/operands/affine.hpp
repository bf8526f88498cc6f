// What can be known of a traced integer while it is traced: as a sum of multiples of others, and
// from there its range. So `x[i - 1]` needs no check, and `slice(i, i + 3)` has three elements.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include <weft/array.hpp>

namespace weft::ops {

class Affine {
 public:
  using Wide = __int128_t;
  struct Interval {
    Wide low, high;
  };

  Affine(std::int64_t constant = 0) : constant_(constant) {}
  /// Of a 0-d int64.
  explicit Affine(const Array& x) : Affine(of(x, 0)) {}

  /// All of int64, if the sum might wrap.
  Interval range() const;
  std::optional<std::int64_t> constant() const;
  /// A 0-d int64. Equal sums give graphs that the passes merge.
  Array array() const;

  friend Affine operator+(Affine a, const Affine& b);
  friend Affine operator*(Affine a, std::int64_t factor);
  friend Affine operator-(const Affine& a, const Affine& b) { return a + b * -1; }
  friend bool operator==(const Affine& a, const Affine& b) { return (a - b).constant() == 0; }

  /// Whether it is known that `a <= b`.
  friend bool is_at_most(const Affine& a, const Affine& b);
  /// These give `a` if either would do.
  friend Affine least(const Affine& a, const Affine& b);
  friend Affine greatest(const Affine& a, const Affine& b);

 private:
  struct Term {
    Array x;
    std::int64_t factor;
    Interval range;
  };

  static Affine of(const Array& x, int depth);
  static Interval range_of_term(const Array& x, int depth);
  Interval unwrapped_range() const;
  Array array_beside(const Affine& other) const;

  std::vector<Term> terms_;
  std::int64_t constant_;
};

}  // namespace weft::ops
