#include "ir/kernel/index.hpp"

#include <algorithm>

namespace weft::ir {
namespace {

// Terms of a valid index may overflow and then cancel, as they do in the kernel.
std::int64_t wrapping_add(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}

std::int64_t wrapping_multiply(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}

Index tidied(Index index) {
  std::erase_if(index.terms, [](Index::Term term) { return term.factor == 0; });
  return index.is_constant() ? Index(index.offset) : index;
}

}  // namespace

Range operator+(Range a, Range b) {
  Range sum;
  const bool overflows = !a.known() || !b.known() ||
                         __builtin_add_overflow(a.low, b.low, &sum.low) ||
                         __builtin_add_overflow(a.high, b.high, &sum.high);
  return overflows ? Range{} : sum;
}

Range operator*(Range a, std::int64_t factor) {
  std::int64_t x = 0, y = 0;
  const bool overflows = !a.known() || __builtin_mul_overflow(a.low, factor, &x) ||
                         __builtin_mul_overflow(a.high, factor, &y);
  return overflows ? Range{} : Range{std::min(x, y), std::max(x, y)};
}

Range intersection(Range a, Range b) { return {std::max(a.low, b.low), std::min(a.high, b.high)}; }

ValueId Index::plain() const {
  return offset == 0 && terms.size() == 1 && terms[0].factor == 1 ? terms[0].value : none;
}

Index operator+(const Index& a, const Index& b) {
  Index sum = a;
  sum.offset = wrapping_add(a.offset, b.offset);
  sum.range = a.range + b.range;
  for (const Index::Term term : b.terms) {
    const auto place = std::ranges::lower_bound(sum.terms, term.value, {}, &Index::Term::value);
    if (place != sum.terms.end() && place->value == term.value) {
      place->factor = wrapping_add(place->factor, term.factor);
    } else {
      sum.terms.insert(place, term);
    }
  }
  return tidied(std::move(sum));
}

Index operator*(Index a, std::int64_t factor) {
  for (Index::Term& term : a.terms) term.factor = wrapping_multiply(term.factor, factor);
  a.offset = wrapping_multiply(a.offset, factor);
  a.range = a.range * factor;
  return tidied(std::move(a));
}

Index ravel(const Point& point, const Extents& shape) {
  Index flat;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) flat = flat * shape[axis] + point[axis];
  return flat;
}

}  // namespace weft::ir
