#include <array>

#include <weft/reductions.hpp>

#include "tests/fuzz/generator.hpp"

namespace weft::fuzz {
namespace {

using oracle::Binary;

Binary random_fold(Dice& dice) {
  using enum Binary;
  return dice.one_of({add, add, add, add, multiply, minimum, maximum});
}

const char* name_of(Binary op) {
  if (op == Binary::add) return "sum";
  if (op == Binary::multiply) return "prod";
  return op == Binary::minimum ? "min" : "max";
}

int random_axis(Generator& g, const Term& x) {
  return g.dice.chance(25) ? x->rank() - 1 : g.dice.below(x->rank());
}

Term reduced(Generator& g, const Term& x, const Extents& axes, bool keep) {
  const Binary op = x->size() == 0 ? Binary::add : random_fold(g.dice);
  const DType dtype = x->dtype;
  const KeepDims dims{keep};
  const std::string in_dtype = op <= Binary::multiply ? text(", ", dtype) : "";
  return g.add(text("$0.", name_of(op), "(", axes, keep ? ", keepdims" : ", {}", in_dtype, ")"),
               {x}, oracle::reduce(op, *x, axes, keep), [=](const Arrays& a) {
                 if (op == Binary::add) return a[0].sum(axes, dims, dtype);
                 if (op == Binary::multiply) return a[0].prod(axes, dims, dtype);
                 return op == Binary::minimum ? a[0].min(axes, dims) : a[0].max(axes, dims);
               });
}

Term found(Generator& g, const Term& x, int axis, bool keep) {
  const Binary op = g.dice.one_of({Binary::minimum, Binary::maximum});
  const KeepDims dims{keep};
  return g.add(text("$0.arg", name_of(op), "(", axis, keep ? ", keepdims)" : ")"), {x},
               oracle::find(op, *x, axis, keep), [=](const Arrays& a) {
                 return op == Binary::minimum ? a[0].argmin(axis, dims) : a[0].argmax(axis, dims);
               });
}

Term scanned(Generator& g, const Term& x, int axis) {
  const Binary op = random_fold(g.dice);
  const DType dtype = x->dtype;
  const std::string in_dtype = op <= Binary::multiply ? text(", ", dtype) : "";
  return g.add(text("cum", name_of(op), "($0, ", axis, in_dtype, ")"), {x},
               oracle::scan(op, *x, axis), [=](const Arrays& a) {
                 if (op == Binary::add) return cumsum(a[0], axis, dtype);
                 if (op == Binary::multiply) return cumprod(a[0], axis, dtype);
                 return op == Binary::minimum ? cummin(a[0], axis) : cummax(a[0], axis);
               });
}

Term sorted(Generator& g, const Term& x, int axis) {
  return g.add(text("$0.sort(", axis, ")"), {x}, oracle::sort(*x, axis),
               [=](const Arrays& a) { return a[0].sort(axis); });
}

void reduce_move(Generator& g, const Term& x) {
  if (x->rank() == 0 || (x->size() == 0 && g.dice.chance(50))) return;
  Extents axes{random_axis(g, x)};
  if (g.dice.chance(30)) {
    axes = g.dice.permutation(x->rank());
    axes.resize(g.dice.between(1, x->rank()));
  }
  const bool keep = g.dice.chance(40);
  if (g.dice.chance(15)) reduced(g, g.exactly(x->shape, x->dtype), axes, keep);  // a sibling
  reduced(g, x, axes, keep);
}

void find_move(Generator& g, const Term& x) {
  if (x->rank() == 0 || x->size() == 0) return;
  const int axis = random_axis(g, x);
  found(g, x, axis, g.dice.chance(40));
}

void scan_move(Generator& g, const Term& x) {
  if (x->rank() > 0) scanned(g, x, random_axis(g, x));
}

/// Several passes over one axis, each of which uses the last, as in a softmax.
Term passed_over(Generator& g, Term x, int axis) {
  for (int passes = g.dice.one_of({1, 1, 2, 3}); passes > 0; --passes) {
    if (g.dice.chance(40)) x = costly(g, x);
    const int kind = g.dice.below(10);
    const Term fold = kind < 6   ? reduced(g, x, {axis}, true)
                      : kind < 9 ? scanned(g, x, axis)
                                 : found(g, x, axis, true);
    x = arithmetic(g, x, fold);
  }
  return x;
}

void row(Generator& g, const Term& start) {
  if (start->rank() == 0 || start->size() == 0) return;
  const int axis = random_axis(g, start);
  const Term x = passed_over(g, start, axis);
  if (g.dice.chance(30)) reduced(g, x, {axis}, false);
}

void sort_move(Generator& g, const Term& x) {
  if (x->rank() == 0) return;
  const int axis = random_axis(g, x);
  if (g.dice.chance(50)) {
    sorted(g, x, axis);
  } else {
    g.add(text("$0.argsort(", axis, ")"), {x}, oracle::argsort(*x, axis),
          [=](const Arrays& a) { return a[0].argsort(axis); });
  }
}

void search_move(Generator& g, const Term& x) {
  const int64_t length = random_extent(g.dice, g.typical_size);
  const Term table = sorted(g, g.exactly({length}, x->dtype), 0);
  const bool right = g.dice.chance(50);
  g.add(text("searchsorted($0, $1, Side::", right ? "right)" : "left)"), {table, x},
        oracle::searchsorted(*table, *x, right), [=](const Arrays& a) {
          return searchsorted(a[0], a[1], right ? Side::right : Side::left);
        });
}

}  // namespace

void nest(Generator& g, const Term& start) {
  if (start->size() == 0) return;
  const bool keep = g.dice.chance(55);
  Term x = start;
  std::vector<Term> inner;
  for (int left = x->rank(), levels = g.dice.between(1, 3); left > 0 && levels > 0; --levels) {
    const int axis = g.dice.chance(75) ? left - 1 : g.dice.below(left);
    --left;
    if (g.dice.chance(50)) x = costly(g, x);
    inner.push_back(x);
    if (g.dice.chance(65)) x = passed_over(g, x, axis);
    if (levels > 1 || g.dice.chance(40)) x = reduced(g, x, {axis}, keep);
  }
  for (; keep && !inner.empty() && g.dice.chance(75); inner.pop_back()) {
    x = arithmetic(g, x, inner.back());
  }
}

std::vector<Move> fold_moves() {
  return {{8, reduce_move}, {2, find_move}, {5, scan_move},
          {3, row},         {1, sort_move}, {1, search_move}};
}

}  // namespace weft::fuzz
