#include "ir/kernel/index.hpp"

#include <algorithm>

namespace weft::ir {
namespace {

Index tidied(Index index) {
  std::erase_if(index.terms, [](Index::Term term) { return term.factor.is(0); });
  return index.is_constant() ? Index(index.offset) : index;
}

}  // namespace

Range operator+(Range a, Range b) {
  std::int64_t unused = 0;
  const auto overflows = [&](Dim x, Dim y) {
    return __builtin_add_overflow(x.guess(), y.guess(), &unused);
  };
  if (!a.known() || !b.known()) return {};
  const Range sum{a.low + b.low, a.high + b.high};
  return overflows(a.low, b.low) || overflows(a.high, b.high) ? Range{} : sum;
}

Range operator*(Range a, Dim factor) {
  std::int64_t unused = 0;
  const auto overflows = [&](Dim x) {
    return __builtin_mul_overflow(x.guess(), factor.guess(), &unused);
  };
  if (!a.known()) return {};
  const Dim x = a.low * factor, y = a.high * factor;
  return overflows(a.low) || overflows(a.high) ? Range{} : factor < 0 ? Range{y, x} : Range{x, y};
}

Range intersection(Range a, Range b) { return {std::max(a.low, b.low), std::min(a.high, b.high)}; }

ValueId Index::plain() const {
  return offset.is(0) && terms.size() == 1 && terms[0].factor.is(1) ? terms[0].value : none;
}

// Terms of a valid index may overflow and then cancel, as they do in the kernel.
Index operator+(const Index& a, const Index& b) {
  Index sum = a;
  sum.offset = a.offset + b.offset;
  sum.range = a.range + b.range;
  for (const Index::Term term : b.terms) {
    const auto place = std::ranges::lower_bound(sum.terms, term.value, {}, &Index::Term::value);
    if (place != sum.terms.end() && place->value == term.value) {
      place->factor = place->factor + term.factor;
    } else {
      sum.terms.insert(place, term);
    }
  }
  return tidied(std::move(sum));
}

Index operator*(Index a, Dim factor) {
  for (Index::Term& term : a.terms) term.factor = term.factor * factor;
  a.offset = a.offset * factor;
  a.range = a.range * factor;
  return tidied(std::move(a));
}

Index ravel(const Point& point, const Extents& shape) {
  Index flat;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) flat = flat * shape[axis] + point[axis];
  return flat;
}

}  // namespace weft::ir
