#include "engine/operands/affine.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "engine/graph/tracer.hpp"

namespace weft::ops {
namespace {

using detail::Handle;
using detail::Node;
using ir::Op;
using ir::Primitive;
using transforms::Tracer;
using Interval = Affine::Interval;
using Wide = Affine::Wide;

constexpr int most_depth = 10;
/// An offset up to this is part of a plan, whose passes can then tell `i` from `i - 1`. A larger
/// one may come from a loop around the trace, and is an argument.
constexpr std::int64_t most_planned = 8;
constexpr Interval anything{std::numeric_limits<std::int64_t>::min(),
                            std::numeric_limits<std::int64_t>::max()};

bool fits_int64(Interval x) { return x.low >= anything.low && x.high <= anything.high; }

std::int64_t wrapped(Wide x) { return static_cast<std::int64_t>(x); }

/// A traced node is never evaluated, so it can be read with no lock.
bool is_open(const Node& node) { return transforms::is_traced(node) && !node.operands.empty(); }

std::optional<std::int64_t> known_value(const Node& node) {
  if (node.is_single_number && !node.watchers) return static_cast<std::int64_t>(node.bits);
  if (node.size != 1 || node.watchers) return {};
  const engine::GraphLock lock(node.locks);
  if (node.kind != Primitive::reshape || node.operands[0]->kind != Primitive::iota) return {};
  return node.operands[0]->attributes[0];
}

bool is_same(const Node& a, const Node& b, int depth = 0) {
  if (&a == &b) return true;
  if (a.dtype != b.dtype || a.shape != b.shape) return false;
  if (const auto value = known_value(a)) return value == known_value(b);
  return depth < most_depth && is_open(a) && is_open(b) && a.kind == b.kind && a.op == b.op &&
         a.combine == b.combine && !a.body && std::ranges::equal(a.attributes, b.attributes) &&
         std::ranges::equal(
             a.operands, b.operands,
             [&](const Node* x, const Node* y) { return is_same(*x, *y, depth + 1); });
}

Tracer* innermost_tracer(const Node& node) {
  if (transforms::staging != nullptr) return static_cast<Tracer*>(transforms::staging->get());
  return Tracer::of(node);
}

Array apply(Op op, const Array& a, const Array& b) {
  return primitive::elementwise(op, int64, {}, a, b);
}

}  // namespace

Affine Affine::of(const Array& x, int depth) {
  const Node& node = Handle::node(x);
  if (const auto value = known_value(node)) return *value;
  Affine atom;
  const Tracer* const tracer = Tracer::of(node);
  if (const auto bounds = tracer != nullptr ? tracer->bounds_of(node) : std::nullopt) {
    atom.terms_.push_back({x, 1, {bounds->first, bounds->second}});
    return atom;
  }
  if (depth < most_depth && is_open(node) && node.operands[0]->dtype == int64 &&
      node.operands[0]->shape.empty()) {
    const auto operand = [&](int k) { return of(Handle::to(*node.operands[k]), depth + 1); };
    const Op op = node.kind == Primitive::elementwise ? node.op : Op::cast;
    if (node.kind == Primitive::reshape) return operand(0);
    if (op == Op::negate) return operand(0) * -1;
    if (op == Op::add) return operand(0) + operand(1);
    if (op == Op::subtract) return operand(0) - operand(1);
    for (const int k : {0, 1}) {
      if (const auto factor = op == Op::multiply ? known_value(*node.operands[k]) : std::nullopt)
        return operand(1 - k) * *factor;
    }
  }
  atom.terms_.push_back(
      {x, 1, depth < most_depth && is_open(node) ? range_of_term(x, depth + 1) : anything});
  return atom;
}

Interval Affine::range_of_term(const Array& x, int depth) {
  const Node& node = Handle::node(x);
  const Node& first = *node.operands[0];
  if (node.kind == Primitive::reduce && ir::finds_position(node.combine))
    return {0, first.size - 1};
  if (node.kind != Primitive::elementwise) return anything;
  const auto operand = [&](std::size_t k) {
    return of(Handle::to(*node.operands[k]), depth).range();
  };
  if (node.op == Op::select) {
    const Interval a = operand(1), b = operand(2);
    return {std::min(a.low, b.low), std::max(a.high, b.high)};
  }
  if (node.op == Op::cast && first.dtype == bool_) return {0, 1};
  if (node.operands.size() != 2) return anything;
  const Interval a = operand(0), b = operand(1);
  if (node.op == Op::minimum) return {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (node.op == Op::maximum) return {std::max(a.low, b.low), std::max(a.high, b.high)};
  if (node.op == Op::remainder && b.low > 0) return {0, b.high - 1};
  if (node.op == Op::floor_divide && a.low >= 0 && b.low > 0)
    return {a.low / b.high, a.high / b.low};
  return anything;
}

// Each term is under 2^126, and only small ones are added to.
Interval Affine::unwrapped_range() const {
  constexpr Wide vast = Wide{1} << 100;
  Interval sum{constant_, constant_};
  for (const auto& [x, factor, range] : terms_) {
    const auto [low, high] = std::minmax({range.low * factor, range.high * factor});
    if (low < -vast || high > vast) return {-vast, vast};
    sum = {sum.low + low, sum.high + high};
  }
  return sum;
}

Interval Affine::range() const {
  return fits_int64(unwrapped_range()) ? unwrapped_range() : anything;
}

std::optional<std::int64_t> Affine::constant() const {
  return terms_.empty() ? std::optional(constant_) : std::nullopt;
}

Array Affine::array() const { return array_beside(*this); }

/// `other` has a term if this has none.
Array Affine::array_beside(const Affine& other) const {
  const auto integer = [&](std::int64_t value) {
    if (value >= -most_planned && value <= most_planned)
      return primitive::reshape(primitive::iota(1, value), {});
    for (const Term& term : terms_.empty() ? other.terms_ : terms_) {
      if (Tracer* const tracer = innermost_tracer(Handle::node(term.x)))
        return tracer->integer(value);
    }
    return primitive::number(value, int64);
  };
  std::optional<Array> sum;
  for (const auto& [x, factor, range] : terms_) {
    const Array term = factor == 1 || factor == -1 ? x : apply(Op::multiply, x, integer(factor));
    sum = sum || factor == -1
              ? apply(factor == -1 ? Op::subtract : Op::add, sum.value_or(integer(0)), term)
              : term;
  }
  if (!sum) return integer(constant_);
  return constant_ == 0 ? primitive::same(*sum) : apply(Op::add, *sum, integer(constant_));
}

Affine operator+(Affine a, const Affine& b) {
  a.constant_ = wrapped(Wide{a.constant_} + b.constant_);
  for (const Affine::Term& term : b.terms_) {
    const auto alike = std::ranges::find_if(a.terms_, [&](const Affine::Term& own) {
      return is_same(Handle::node(own.x), Handle::node(term.x));
    });
    if (alike == a.terms_.end()) {
      a.terms_.push_back(term);
    } else if ((alike->factor = wrapped(Wide{alike->factor} + term.factor)) == 0) {
      a.terms_.erase(alike);
    }
  }
  return a;
}

Affine operator*(Affine a, std::int64_t factor) {
  a.constant_ = wrapped(Wide{a.constant_} * factor);
  for (Affine::Term& term : a.terms_) term.factor = wrapped(Wide{term.factor} * factor);
  std::erase_if(a.terms_, [](const Affine::Term& term) { return term.factor == 0; });
  return a;
}

bool is_at_most(const Affine& a, const Affine& b) {
  const Interval x = a.range(), y = b.range();
  const bool may_wrap = !fits_int64({y.low - x.high, y.high - x.low});
  return x.high <= y.low || (!may_wrap && (b - a).range().low >= 0);
}

Affine least(const Affine& a, const Affine& b) {
  if (is_at_most(a, b)) return a;
  return is_at_most(b, a) ? b : Affine(apply(Op::minimum, a.array_beside(b), b.array_beside(a)));
}

Affine greatest(const Affine& a, const Affine& b) {
  if (is_at_most(b, a)) return a;
  return is_at_most(a, b) ? b : Affine(apply(Op::maximum, a.array_beside(b), b.array_beside(a)));
}

}  // namespace weft::ops
