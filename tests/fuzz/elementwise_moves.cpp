#include <array>

#include <weft/elementwise.hpp>

#include "tests/fuzz/generator.hpp"

namespace weft::fuzz {
namespace {

using oracle::Binary;
using oracle::is_float;
using oracle::is_integer;
using oracle::Unary;

bool is_any(DType /*dtype*/) { return true; }
bool is_number(DType dtype) { return dtype != bool_; }
bool has_bits(DType dtype) { return !is_float(dtype); }

template <class Function>
struct Spelling {
  const char* code;
  Function* call;
  bool (*takes)(DType);
};

// Both tables are in the order of the oracle's enumerations.
constexpr auto unary_ops = std::to_array<Spelling<Array(const Array&)>>({
    {"-", operator-, is_number},
    {"abs", abs, is_number},
    {"square", square, is_number},
    {"~", operator~, has_bits},
    {"logical_not", logical_not, is_any},
    {"isnan", isnan, is_float},
    {"floor", floor, is_float},
    {"sqrt", sqrt, is_float},
    {"exp", exp, is_float},
    {"log", log, is_float},
    {"sin", sin, is_float},
    {"tanh", tanh, is_float},
});

constexpr auto binary_ops = std::to_array<Spelling<Array(Operand, Operand)>>({
    {"operator+", operator+, is_any},
    {"operator-", operator-, is_number},
    {"operator*", operator*, is_any},
    {"operator/", operator/, is_float},
    {"minimum", minimum, is_any},
    {"maximum", maximum, is_any},
    {"floor_divide", floor_divide, is_integer},
    {"operator%", operator%, is_integer},
    {"operator&", operator&, has_bits},
    {"operator|", operator|, has_bits},
    {"operator^", operator^, has_bits},
    {"operator<<", operator<<, is_integer},
    {"operator>>", operator>>, is_integer},
    {"operator<", operator<, is_any},
    {"operator<=", operator<=, is_any},
    {"operator==", operator==, is_any},
    {"operator!=", operator!=, is_any},
});

/// Mostly one that loses nothing of its operands, so that a wrong element reaches the result.
Binary random_binary(Dice& dice, DType dtype) {
  for (;;) {
    const int op = dice.below(dice.chance(65) ? 3 : std::ssize(binary_ops));
    if (binary_ops[op].takes(dtype)) return static_cast<Binary>(op);
  }
}

Term apply(Generator& g, Unary op, const Term& x) {
  const auto spelling = unary_ops[static_cast<int>(op)];
  return g.add(text(spelling.code, "($0)"), {x}, oracle::apply(op, *x),
               [=](const Arrays& a) { return spelling.call(a[0]); });
}

void unary(Generator& g, const Term& x) {
  const int op = g.dice.below(std::ssize(unary_ops));
  if (unary_ops[op].takes(x->dtype)) apply(g, static_cast<Unary>(op), x);
}

void costly_move(Generator& g, const Term& x) { costly(g, x); }

void with_number(Generator& g, const Term& x) {
  const Binary op = random_binary(g.dice, x->dtype);
  combine(g, op, x, g.number(x->dtype), g.dice.chance(25));
}

void with_array(Generator& g, const Term& x) { arithmetic(g, x, g.fitting(x->shape, x->dtype)); }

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
  const Term other = g.fitting(x->shape, x->dtype);
  g.add("where($0, $1, $2)", {condition, x, other}, oracle::where(*condition, *x, *other),
        [](const Arrays& a) { return where(a[0], a[1], a[2]); });
}

void convert(Generator& g, const Term& x) { cast(g, x, random_dtype(g.dice)); }

}  // namespace

Term cast(Generator& g, const Term& x, DType dtype) {
  if (x->dtype == dtype) return x;
  return g.add(text("$0.astype(", dtype, ")"), {x}, oracle::astype(*x, dtype),
               [=](const Arrays& a) { return a[0].astype(dtype); });
}

Term combine(Generator& g, Binary op, const Term& a, const Term& b) {
  const auto spelling = binary_ops[static_cast<int>(op)];
  return g.add(text(spelling.code, "($0, $1)"), {a, b}, oracle::apply(op, *a, *b),
               [=](const Arrays& both) { return spelling.call(both[0], both[1]); });
}

Term combine(Generator& g, Binary op, const Term& x, Real number, bool number_first) {
  const auto spelling = binary_ops[static_cast<int>(op)];
  const Tensor scalar{x->dtype, {}, {number}};
  const Operand given = weak(number, x->dtype);
  if (number_first) {
    return g.add(text(spelling.code, "(", number, ", $0)"), {x}, oracle::apply(op, scalar, *x),
                 [=](const Arrays& a) { return spelling.call(given, a[0]); });
  }
  return g.add(text(spelling.code, "($0, ", number, ")"), {x}, oracle::apply(op, *x, scalar),
               [=](const Arrays& a) { return spelling.call(a[0], given); });
}

Term costly(Generator& g, const Term& x) {
  if (is_float(x->dtype)) return apply(g, g.dice.one_of({Unary::sin, Unary::tanh}), x);
  const Term whole = x->dtype == bool_ ? cast(g, x, int32) : x;
  return combine(g, Binary::remainder, whole, g.data.between(50, 120));
}

Term arithmetic(Generator& g, const Term& a, const Term& b) {
  const DType dtype = a->dtype == bool_ ? b->dtype : a->dtype;
  const Term first = cast(g, a, dtype), second = cast(g, b, dtype);
  const Binary op = random_binary(g.dice, dtype);
  return g.dice.chance(50) ? combine(g, op, first, second) : combine(g, op, second, first);
}

Term mask_of(Generator& g, const Extents& shape) {
  if (g.dice.chance(35)) return g.exactly(shape, bool_);
  const auto alike = g.earlier([&](const Tensor& x) { return x.shape == shape; });
  const Term x = alike ? *alike : g.exactly(shape, random_dtype(g.dice));
  if (x->dtype == bool_) return x;
  const Real pivot = x->size() == 0 ? 0 : x->values[g.data.below(x->size())];
  return combine(g, g.dice.one_of({Binary::less, Binary::less_equal, Binary::not_equal}), x, pivot);
}

std::vector<Move> elementwise_moves() {
  return {{4, unary},     {3, with_number}, {4, with_array}, {6, with_earlier},
          {2, all_pairs}, {1, choose},      {2, convert},    {2, costly_move}};
}

}  // namespace weft::fuzz
