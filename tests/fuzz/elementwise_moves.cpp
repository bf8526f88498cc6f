#include <algorithm>
#include <cmath>

#include "tests/fuzz/generator.hpp"
#include "tests/fuzz/spellings.hpp"

namespace weft::fuzz {
namespace {

using oracle::Binary;
using oracle::is_float;
using oracle::Unary;

/// The sign of a NaN is not defined, so nothing may read it.
bool has_nan(const Tensor& x) {
  return std::ranges::any_of(x.values, [](Real value) { return std::isnan(value); });
}

/// Mostly one that loses nothing of its operands, so that a wrong element reaches the result.
Binary random_binary(Dice& dice, DType a, DType b) {
  for (;;) {
    const auto op = static_cast<Binary>(dice.below(dice.chance(55) ? 3 : std::ssize(binary_ops)));
    const std::optional<DType> loop = oracle::loop_of(op, a, b);
    if (loop && (is_float(*loop) == (is_float(a) || is_float(b)) || dice.chance(30))) return op;
  }
}

Term apply(Generator& g, Unary op, const Term& x) {
  const auto spelling = unary_ops[static_cast<int>(op)];
  return g.map(text(spelling.code, "($0)"), {x}, oracle::apply(op, *x),
               [=](const Arrays& a) { return spelling.call(a[0]); });
}

/// A remainder by a tiny divisor jumps many times within the step of a finite difference.
Term as_second_operand(Generator& g, Binary op, const Term& x) {
  if (op != Binary::remainder || g.style() != Style::differentiated || x->dtype != float64)
    return x;
  return g.dice.chance(50) ? combine(g, Binary::maximum, x, 0.125)
                           : combine(g, Binary::minimum, x, -0.125);
}

/// With a C++ number of the kind of `dtype`.
Term combine(Generator& g, Binary op, const Term& array, Real number, DType dtype,
             bool number_first) {
  const Term x = number_first ? as_second_operand(g, op, array) : array;
  const bool divides = op == Binary::remainder && !number_first && is_float(dtype);
  if (divides && g.style() == Style::differentiated && std::abs(number) < 0.125) number = 0.125;
  const auto spelling = binary_ops[static_cast<int>(op)];
  const bool is_logical = op >= Binary::logical_and && op <= Binary::logical_xor;
  const Tensor scalar = oracle::astype({dtype, {}, {is_logical ? Real(number != 0) : number}},
                                       oracle::weak_dtype(x->dtype, dtype));
  const Operand given = weak(number, dtype);
  const std::string literal = dtype == bool_ ? text("bool(", number, ")")
                              : is_float(dtype) && !is_float(x->dtype)
                                  ? text("double(", number, ")")
                                  : text(number);
  if (number_first) {
    return g.map(text(spelling.code, "(", literal, ", $0)"), x, oracle::apply(op, scalar, *x),
                 given, [=](const Array& a, const Operand& k) { return spelling.call(k, a); });
  }
  return g.map(text(spelling.code, "($0, ", literal, ")"), x, oracle::apply(op, *x, scalar), given,
               [=](const Array& a, const Operand& k) { return spelling.call(a, k); });
}

void unary(Generator& g, const Term& x) {
  const bool exact = g.dice.chance(is_float(x->dtype) ? 30 : 70);
  const auto op = static_cast<Unary>(
      g.dice.below(exact ? static_cast<int>(Unary::rsqrt) : std::ssize(unary_ops)));
  if (oracle::loop_of(op, x->dtype) && !(op == Unary::signbit && has_nan(*x))) apply(g, op, x);
}

void costly_move(Generator& g, const Term& x) { costly(g, x); }

void with_number(Generator& g, const Term& x) {
  const DType dtype = g.dice.chance(85) ? x->dtype : x->dtype == bool_ ? int64 : float64;
  const Binary op = random_binary(g.dice, x->dtype, oracle::weak_dtype(x->dtype, dtype));
  const bool first = g.dice.chance(25);
  Real number = g.number(dtype);
  if (op == Binary::pow && !first && dtype != bool_) number = g.data.below(4);
  if (op == Binary::copysign && (std::isnan(number) || has_nan(*x))) return;
  combine(g, op, x, number, dtype, first);
}

void with_array(Generator& g, const Term& x) {
  arithmetic(g, x, g.fitting(x->shape, g.dice.chance(75) ? x->dtype : g.dtype()));
}

/// With an earlier step, which may be the larger of the two.
void with_earlier(Generator& g, const Term& x) {
  const auto other = g.earlier([&](const Tensor& y) {
    const auto shape = oracle::broadcast(x->shape, y.shape);
    return &y != &*x && shape && g.room(oracle::product(*shape)) > 0;
  });
  if (other) arithmetic(g, x, *other);
}

/// Every element with every one of another array, along a new axis.
void all_pairs(Generator& g, const Term& x) {
  if (g.room(x->size()) < 2 || x->rank() > 4) return;
  const int axis = g.dice.below(x->rank() + 1);
  Extents shape = x->shape;
  shape.insert(shape.begin() + axis, 1);
  const Term spread = reshaped(g, x, shape);
  if (axis > 0 && shape[axis - 1] <= g.room(x->size()) && g.dice.chance(50)) {
    std::swap(shape[axis - 1], shape[axis]);
  } else {
    for (int k = 0; k < axis; ++k) shape[k] = g.dice.chance(70) ? 1 : shape[k];
    shape[axis] = random_extent(g.dice, g.room(x->size()));
  }
  arithmetic(g, spread, g.exactly(shape, x->dtype));
}

void choose(Generator& g, const Term& x) {
  const Term condition = mask_of(g, g.fitting(x->shape, x->dtype)->shape);
  const Term other = g.fitting(x->shape, g.dice.chance(75) ? x->dtype : g.dtype());
  g.add("where($0, $1, $2)", {condition, x, other}, oracle::where(*condition, *x, *other),
        [](const Arrays& a) { return where(a[0], a[1], a[2]); });
}

void clip_move(Generator& g, const Term& x) {
  const Term low = g.fitting(x->shape, x->dtype), high = g.fitting(x->shape, x->dtype);
  g.map("clip($0, $1, $2)", {x, low, high},
        oracle::apply(Binary::minimum, oracle::apply(Binary::maximum, *x, *low), *high),
        [](const Arrays& a) { return clip(a[0], a[1], a[2]); });
}

void convert(Generator& g, const Term& x) { cast(g, x, g.dtype()); }

}  // namespace

Term cast(Generator& g, const Term& x, DType dtype) {
  if (x->dtype == dtype) return x;
  return g.add(text("$0.astype(", dtype, ")"), {x}, oracle::astype(*x, dtype),
               [=](const Arrays& a) { return a[0].astype(dtype); });
}

Term combine(Generator& g, Binary op, const Term& a, const Term& second) {
  const Term b = as_second_operand(g, op, second);
  const auto spelling = binary_ops[static_cast<int>(op)];
  return g.map(text(spelling.code, "($0, $1)"), {a, b}, oracle::apply(op, *a, *b),
               [=](const Arrays& both) { return spelling.call(both[0], both[1]); });
}

Term combine(Generator& g, Binary op, const Term& x, Real number) {
  return combine(g, op, x, number, x->dtype, false);
}

Term costly(Generator& g, const Term& x) {
  if (is_float(x->dtype)) return apply(g, g.dice.one_of({Unary::sin, Unary::tanh}), x);
  const Term whole = x->dtype == bool_ ? cast(g, x, int32) : x;
  return combine(g, Binary::remainder, whole, g.data.between(50, 120));
}

Term arithmetic(Generator& g, const Term& a, const Term& b) {
  const Term other = a->dtype == bool_ || g.dice.chance(50) ? b : cast(g, b, a->dtype);
  Binary op = random_binary(g.dice, a->dtype, other->dtype);
  if (op == Binary::copysign && (has_nan(*a) || has_nan(*other))) op = Binary::add;
  return g.dice.chance(50) ? combine(g, op, a, other) : combine(g, op, other, a);
}

Term mask_of(Generator& g, const Extents& shape) {
  if (g.dice.chance(35)) return g.exactly(shape, bool_);
  const auto alike = g.earlier([&](const Tensor& x) { return x.shape == shape; });
  const Term x = alike ? *alike : g.exactly(shape, g.dtype());
  if (x->dtype == bool_) return x;
  const Real pivot = x->size() == 0 ? 0 : x->values[g.data.below(x->size())];
  return combine(g, g.dice.one_of({Binary::less, Binary::less_equal, Binary::not_equal}), x, pivot);
}

std::vector<Move> elementwise_moves() {
  return {{6, unary},  {3, with_number}, {4, with_array},  {6, with_earlier}, {2, all_pairs},
          {1, choose}, {2, convert},     {2, costly_move}, {1, clip_move}};
}

}  // namespace weft::fuzz
