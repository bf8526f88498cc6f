// An extent, offset or stride that remembers how it follows from a graph's numbers.
//
// The passes work on actual numbers. Where some of a graph's numbers vary from one evaluation to
// the next, as a loop's slice bounds do, each Dim made from them also has a formula. Comparing one
// records a guard, and so does using it as a plain integer. The plan then serves every graph of its
// structure for which the guards hold, with the sizes that the formulas give.
#pragma once

#include <compare>
#include <concepts>
#include <cstdint>

namespace weft::ir {

class Dim;

template <class T>
concept DimOrInteger = std::same_as<T, Dim> || std::integral<T>;

class Dim {
 public:
  /// For Recorder.
  constexpr Dim(std::int64_t value, int formula) : value_(value), formula_(formula) {}
  constexpr Dim(std::int64_t value = 0) : value_(value) {}

  /// The plan will serve only this value.
  constexpr operator std::int64_t() const {
    if (varies()) less(*this, value_), less(value_, *this);
    return value_;
  }
  /// From version 10 on, fmt makes no conversion unasked.
  friend constexpr std::int64_t format_as(Dim x) { return x; }
  /// The value in the graph at hand, with no guard: for a choice that affects only speed.
  constexpr std::int64_t guess() const { return value_; }

  constexpr bool varies() const { return formula_ != 0; }
  /// Whether it is this number in every graph. It needs no guard.
  constexpr bool is(std::int64_t number) const { return !varies() && value_ == number; }
  constexpr int formula() const { return formula_; }

  /// For the keys of maps: an order with no guard, in which those that are always equal tie.
  friend constexpr std::strong_ordering operator<=>(Dim a, Dim b) {
    return a.formula_ != b.formula_ ? a.formula_ <=> b.formula_ : a.value_ <=> b.value_;
  }

  // Sums and products wrap, as they do in a kernel.
  static constexpr Dim sum(Dim a, Dim b) {
    if (a.varies() || b.varies()) return record_sum(a, b);
    return static_cast<std::int64_t>(a.bits() + b.bits());
  }
  static constexpr Dim product(Dim a, Dim b) {
    if (a.varies() || b.varies()) return record_product(a, b);
    return static_cast<std::int64_t>(a.bits() * b.bits());
  }
  static constexpr Dim quotient(Dim a, Dim b) {
    return a.varies() || b.varies() ? record_quotient(a, b) : Dim(a.value_ / b.value_);
  }
  static constexpr bool less(Dim a, Dim b) {
    if (a.formula_ != b.formula_) record_less(a, b);
    return a.value_ < b.value_;
  }
  static constexpr bool equal(Dim a, Dim b) {
    return a.value_ < b.value_ ? !less(a, b) : !less(b, a) && !less(a, b);
  }

 private:
  constexpr std::uint64_t bits() const { return static_cast<std::uint64_t>(value_); }

  static Dim record_sum(Dim a, Dim b);
  static Dim record_product(Dim a, Dim b);
  static Dim record_quotient(Dim a, Dim b);
  static void record_less(Dim a, Dim b);

  std::int64_t value_;
  int formula_ = 0;  ///< of how far it is from `value_` in another graph; 0 if it never is
};

#define WEFT_OPERATOR(Result, sign, meaning)              \
  template <DimOrInteger A, DimOrInteger B>               \
    requires std::same_as<A, Dim> || std::same_as<B, Dim> \
  constexpr Result operator sign(A left, B right) {       \
    const Dim a = left, b = right;                        \
    return meaning;                                       \
  }
WEFT_OPERATOR(Dim, +, Dim::sum(a, b))
WEFT_OPERATOR(Dim, *, Dim::product(a, b))
WEFT_OPERATOR(Dim, -, a + b * -1)
WEFT_OPERATOR(Dim, /, Dim::quotient(a, b))
WEFT_OPERATOR(Dim, %, a - a / b * b)
WEFT_OPERATOR(bool, ==, Dim::equal(a, b))
WEFT_OPERATOR(bool, !=, !Dim::equal(a, b))
#undef WEFT_OPERATOR

// These are no templates where both are Dims, or they would lose to `<=>`.
#define WEFT_COMPARISON(sign, meaning)                                                \
  constexpr bool operator sign(Dim a, Dim b) { return meaning; }                      \
  constexpr bool operator sign(Dim a, std::integral auto b) { return a sign Dim(b); } \
  constexpr bool operator sign(std::integral auto a, Dim b) { return Dim(a) sign b; }
WEFT_COMPARISON(<, Dim::less(a, b))
WEFT_COMPARISON(>, Dim::less(b, a))
WEFT_COMPARISON(<=, !Dim::less(b, a))
WEFT_COMPARISON(>=, !Dim::less(a, b))
#undef WEFT_COMPARISON

constexpr Dim operator-(Dim a) { return a * -1; }
constexpr Dim& operator+=(Dim& a, DimOrInteger auto b) { return a = a + b; }
constexpr Dim& operator*=(Dim& a, DimOrInteger auto b) { return a = a * b; }
constexpr Dim& operator/=(Dim& a, DimOrInteger auto b) { return a = a / b; }

}  // namespace weft::ir
