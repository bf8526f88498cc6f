#include <algorithm>
#include <array>
#include <utility>

#include <weft/layout.hpp>

#include "tests/fuzz/generator.hpp"

namespace weft::fuzz {
namespace {

void reshape_move(Generator& g, const Term& x) {
  Extents shape = x->shape;
  if (x->rank() == 0 || g.dice.chance(40)) {
    shape = random_factors(g.dice, x->size());
  } else if (const int axis = g.dice.below(x->rank()); axis > 0 && g.dice.chance(50)) {
    shape[axis - 1] *= shape[axis];
    shape.erase(shape.begin() + axis);
  } else if (x->rank() < 4) {
    const Extents parts = random_factors(g.dice, shape[axis]);
    shape.insert(shape.erase(shape.begin() + axis), parts.begin(), parts.end());
  }
  reshaped(g, x, shape);
}

void transpose_move(Generator& g, const Term& x) {
  const Extents axes = g.dice.permutation(x->rank());
  if (std::ranges::is_sorted(axes)) return;
  g.add(text("$0.transpose(", axes, ")"), {x}, oracle::transpose(*x, axes),
        [=](const Arrays& a) { return a[0].transpose(axes); });
}

void flip_move(Generator& g, const Term& x) {
  if (x->rank() == 0) return;
  const int axis = g.dice.below(x->rank());
  const int64_t extent = x->shape[axis];
  g.add(text("$0.flip(", axis, ")"), {x},
        oracle::along(*x, axis, oracle::progression(extent, extent - 1, -1)),
        [=](const Arrays& a) { return a[0].flip(axis); });
}

void broadcast_move(Generator& g, const Term& x) {
  Extents shape = x->shape;
  if (x->rank() < 4 && g.dice.chance(50)) shape.insert(shape.begin(), 1);
  for (int64_t& extent : shape) {
    if (extent == 1) extent = random_extent(g.dice, g.room(oracle::product(shape)));
  }
  broadcast(g, x, shape);
}

void roll_move(Generator& g, const Term& x) {
  if (x->rank() > 0) rolled(g, x, g.dice.below(x->rank()));
}

/// Each round doubles the ways in which the first array is read.
void stencil(Generator& g, const Term& start) {
  if (start->rank() == 0) return;
  Term x = start;
  for (int rounds = g.dice.one_of({1, 1, 1, 2, 3, 7}); rounds > 0; --rounds) {
    x = arithmetic(g, x, rolled(g, x, g.dice.below(x->rank())));
    if (x->size() > 50'000) return;
  }
}

void tile_move(Generator& g, const Term& x) {
  if (x->rank() == 0 || g.room(x->size()) < 2) return;
  Extents repeats(x->rank(), 1);
  const int axis = g.dice.below(x->rank());
  repeats[axis] = random_extent(g.dice, g.room(x->size()));
  g.add(text("tile($0, ", repeats, ")"), {x}, oracle::tile(*x, repeats),
        [=](const Arrays& a) { return tile(a[0], repeats); });
}

void pad_move(Generator& g, const Term& x) {
  if (x->rank() == 0 || x->size() == 0) return;
  constexpr std::array names{"constant", "edge", "wrap", "reflect"};
  const int mode = g.dice.one_of({0, 0, 1, 2, 3});
  const Real fill = g.number(x->dtype);
  Tensor value = oracle::reshape(*x, x->shape);
  std::vector<std::pair<int64_t, int64_t>> widths;
  std::string code;
  for (int axis = 0; axis < x->rank(); ++axis) {
    const int64_t most = g.dice.one_of({0, 1, 1, 2, 3, 9, 40});
    int64_t before = g.dice.between(0, most), after = g.dice.between(0, most);
    const int64_t extent = x->shape[axis];
    if (g.room(value.size() / extent * (before + extent + after)) == 0) before = after = 0;
    value = oracle::pad(value, axis, before, after, static_cast<oracle::Padding>(mode), fill);
    widths.emplace_back(before, after);
    code += text(axis > 0 ? ", " : "", Extents{before, after});
  }
  const Operand given = weak(fill, x->dtype);
  g.add(text("pad($0, {", code, "}, Pad::", names[mode], ", ", fill, ")"), {x}, std::move(value),
        [=](const Arrays& a) { return pad(a[0], widths, static_cast<Pad>(mode), given); });
}

void join(Generator& g, const std::vector<Term>& pieces, int axis) {
  std::vector<const Tensor*> values;
  std::string code;
  for (const Term& piece : pieces) {
    code += text(values.empty() ? "$" : ", $", values.size());
    values.push_back(&*piece);
  }
  g.add(text("concatenate({", code, "}, ", axis, ")"), pieces, oracle::concatenate(values, axis),
        [=](const Arrays& a) { return concatenate(a, axis); });
}

void concatenate_move(Generator& g, const Term& x) {
  if (x->rank() == 0 || g.room(x->size()) == 0) return;
  const int axis = g.dice.below(x->rank());
  const auto joins = [&](const Tensor& y) {
    Extents shape = y.shape;
    if (y.rank() == x->rank()) shape[axis] = x->shape[axis];
    return shape == x->shape;
  };
  std::vector<Term> pieces{x};
  int64_t size = x->size();
  for (int more = g.dice.one_of({1, 1, 1, 2, 2, 4, 9}); more > 0 && g.room(size) > 0; --more) {
    Extents shape = x->shape;
    shape[axis] = random_extent(g.dice, shape[axis] + 1);
    const Term piece =
        g.dice.chance(60) ? cast(g, *g.earlier(joins), x->dtype) : g.exactly(shape, x->dtype);
    pieces.insert(pieces.begin() + g.dice.below(std::ssize(pieces) + 1), piece);
    size += piece->size();
  }
  join(g, pieces, axis);
}

void stack_move(Generator& g, const Term& x) {
  const int count = g.dice.one_of({2, 2, 3, 4, 5});
  if (g.room(x->size()) < count || x->rank() > 4) return;
  const int axis = g.dice.below(x->rank() + 1);
  Extents shape = x->shape;
  shape.insert(shape.begin() + axis, 1);
  std::vector<Term> pieces{reshaped(g, x, shape)};
  while (std::ssize(pieces) < count) pieces.push_back(g.exactly(shape, x->dtype));
  join(g, pieces, axis);
}

void tril_move(Generator& g, const Term& x) {
  if (x->rank() < 2) return;
  const int64_t diagonal = g.data.between(-3, 3);
  g.add(text("tril($0, ", diagonal, ")"), {x}, oracle::tril(*x, diagonal),
        [=](const Arrays& a) { return tril(a[0], diagonal); });
}

}  // namespace

Term reshaped(Generator& g, const Term& x, const Extents& shape) {
  if (x->shape == shape) return x;
  return g.add(text("$0.reshape(", shape, ")"), {x}, oracle::reshape(*x, shape),
               [=](const Arrays& a) { return a[0].reshape(shape); });
}

Term broadcast(Generator& g, const Term& x, const Extents& shape) {
  if (x->shape == shape) return x;
  return g.add(text("$0.broadcast_to(", shape, ")"), {x}, oracle::broadcast_to(*x, shape),
               [=](const Arrays& a) { return a[0].broadcast_to(shape); });
}

Term rolled(Generator& g, const Term& x, int axis) {
  const int64_t most = g.dice.chance(50) ? 2 : x->shape[axis] + 1;
  const int64_t shift = (g.dice.chance(70) ? g.dice : g.data).between(-most, most);
  return g.add(text("roll($0, ", shift, ", ", axis, ")"), {x}, oracle::roll(*x, shift, axis),
               [=](const Arrays& a) { return roll(a[0], shift, axis); });
}

std::vector<Move> layout_moves() {
  return {{4, reshape_move},     {4, transpose_move}, {2, flip_move}, {2, broadcast_move},
          {2, roll_move},        {1, stencil},        {1, tile_move}, {2, pad_move},
          {3, concatenate_move}, {1, stack_move},     {1, tril_move}};
}

}  // namespace weft::fuzz
