#include <algorithm>

#include <weft/indexing.hpp>

#include "tests/fuzz/subscripts.hpp"

namespace weft::fuzz {
namespace {

using oracle::Binary;

std::optional<Binary> random_update(Dice& dice) {
  using enum Binary;
  if (dice.chance(30)) return {};
  return dice.one_of({add, add, add, add, multiply, minimum, maximum});
}

/// A slice, most often of everything.
void add_slice(Generator& g, Subscript& subscript, int64_t extent, int percent_partial) {
  subscript.add(g.dice.chance(percent_partial) ? random_slice(g, extent) : slice());
}

Subscript basic_subscript(Generator& g, const Term& x) {
  Subscript subscript(x);
  for (const int64_t extent : x->shape) {
    if (x->rank() < 4 && g.dice.chance(8)) subscript.add(newaxis);
    if (extent > 0 && g.dice.chance(12)) {
      subscript.add(g.data.between(-extent, extent - 1));
    } else {
      add_slice(g, subscript, extent, 60);
    }
  }
  return subscript;
}

/// Index arrays on some axes of an array that is not empty.
Subscript advanced_subscript(Generator& g, const Term& x) {
  const Bounds bounds = random_bounds(g.dice);
  const int first = g.dice.chance(40) ? 0 : g.dice.below(x->rank());
  const int64_t most = std::max<int64_t>(g.room(x->size() / x->shape[first]) / 2, 1);
  const auto fits = [&](const Tensor& y) { return y.size() <= most && y.rank() < 3; };
  const auto model = g.dice.chance(40) ? g.earlier(fits) : std::nullopt;
  Extents shape = model ? (*model)->shape : random_shape(g.dice, random_extent(g.dice, most));
  if (!model && g.dice.chance(50)) shape = {g.dice.between((most + 1) / 2, most)};
  if (std::ssize(shape) + x->rank() > 6) shape.resize(1);

  Subscript subscript(x, bounds);
  for (int axis = 0; axis < x->rank(); ++axis) {
    if (axis == first || (axis > first && g.dice.chance(25))) {
      Extents own = shape;
      for (int64_t& extent : own) extent = axis > first && g.dice.chance(30) ? 1 : extent;
      subscript.add(random_indices(g, own, x->shape[axis], bounds));
    } else if (g.dice.chance(6)) {
      subscript.add(g.data.between(0, x->shape[axis] - 1));
    } else {
      add_slice(g, subscript, x->shape[axis], 20);
    }
  }
  return subscript;
}

Subscript mask_subscript(Generator& g, const Term& x) {
  const int first = g.dice.chance(60) ? 0 : g.dice.below(x->rank());
  const int end = g.dice.chance(50) ? x->rank() : first + 1;
  Subscript subscript(x);
  for (int axis = 0; axis < first; ++axis) add_slice(g, subscript, x->shape[axis], 15);
  subscript.add(mask_of(g, {x->shape.begin() + first, x->shape.begin() + end}));
  return subscript;
}

void update(Generator& g, const Subscript& subscript, DType dtype) {
  if (oracle::is_float(dtype) && g.dice.chance(15)) dtype = g.dtype();  // cast to the target's
  const Term values = g.fitting(g.dice.chance(15) ? Extents{} : subscript.elements().shape, dtype);
  subscript.update(g, random_update(g.dice), values);
}

void view(Generator& g, const Term& x) { basic_subscript(g, x).get(g); }
void update_view(Generator& g, const Term& x) { update(g, basic_subscript(g, x), x->dtype); }

void gather(Generator& g, const Term& x) {
  if (x->rank() > 0 && x->size() > 0) advanced_subscript(g, x).get(g);
}

void scatter(Generator& g, const Term& x) {
  if (x->rank() > 0 && x->size() > 0) update(g, advanced_subscript(g, x), x->dtype);
}

void select(Generator& g, const Term& x) {
  if (x->rank() > 0) mask_subscript(g, x).get(g);
}

void update_selected(Generator& g, const Term& x) {
  if (x->rank() > 0) update(g, mask_subscript(g, x), x->dtype);
}

/// The operand is the indices of a lookup in a table.
void look_up(Generator& g, const Term& x) {
  if (x->rank() > 4) return;
  Extents shape{1};
  if (g.dice.chance(50)) shape.push_back(random_extent(g.dice, g.room(x->size())));
  shape[0] = random_extent(g.dice, g.room(oracle::product(shape)));
  const Term indices = combine(g, Binary::remainder, cast(g, x, g.dice.one_of({int32, int64})),
                               static_cast<Real>(shape[0]));
  Subscript subscript(g.exactly(shape, g.dtype()));
  subscript.add(indices);
  subscript.get(g);
}

/// The operand is the values, and some of its axes go into bins.
void accumulate(Generator& g, const Term& x) {
  if (x->rank() == 0 || x->size() == 0) return;
  const int first = g.dice.chance(60) ? 0 : g.dice.below(x->rank());
  const int end = g.dice.chance(70) ? first + 1 : x->rank();
  const Extents binned(x->shape.begin() + first, x->shape.begin() + end);
  const int64_t bins = random_extent(g.dice, g.room(x->size() / oracle::product(binned)));
  Extents shape = x->shape;
  shape.insert(shape.erase(shape.begin() + first, shape.begin() + end), bins);

  const Bounds bounds = random_bounds(g.dice);
  Subscript subscript(g.exactly(shape, x->dtype), bounds);
  for (int axis = 0; axis < first; ++axis) subscript.add(slice());
  subscript.add(random_indices(g, binned, bins, bounds));
  subscript.update(g, random_update(g.dice), x);
}

void take_along(Generator& g, const Term& x) {
  if (x->rank() == 0 || x->size() == 0) return;
  const int axis = g.dice.below(x->rank());
  Extents shape = x->shape;
  if (g.dice.chance(50)) shape[axis] = random_extent(g.dice, shape[axis]);
  const Term indices = random_indices(g, shape, x->shape[axis], Bounds::raise);
  g.add(text("take_along_axis($0, $1, ", axis, ")"), {x, indices},
        oracle::take_along_axis(*x, *indices, axis),
        [=](const Arrays& a) { return take_along_axis(a[0], a[1], axis); });
}

void insert_move(Generator& g, const Term& x) {
  if (x->rank() == 0 || g.room(x->size()) == 0) return;
  const int axis = g.dice.below(x->rank());
  Extents shape = x->shape;
  shape[axis] = 1 + random_extent(g.dice, shape[axis]);  // one position would take a whole block
  Term positions = valid_indices(g, {shape[axis]}, x->shape[axis] + 1, false);
  if (x->shape[axis] > 0 && g.dice.chance(30)) {
    positions = valid_indices(g, {shape[axis]}, x->shape[axis]);
  }
  const Term values = g.fitting(shape, x->dtype);
  g.add(text("insert($0, $1, $2, ", axis, ")"), {x, positions, values},
        oracle::insert(*x, *positions, oracle::broadcast_to(*values, shape), axis),
        [=](const Arrays& a) { return insert(a[0], a[1], a[2], axis); });
}

void erase_move(Generator& g, const Term& x) {
  if (x->rank() == 0 || x->size() == 0) return;
  const int axis = g.dice.below(x->rank());
  const Term positions = valid_indices(g, {random_extent(g.dice, x->shape[axis])}, x->shape[axis]);
  g.add(text("erase($0, $1, ", axis, ")"), {x, positions}, oracle::erase(*x, *positions, axis),
        [=](const Arrays& a) { return erase(a[0], a[1], axis); });
}

void repeat_move(Generator& g, const Term& x) {
  if (x->rank() == 0 || x->size() == 0 || g.room(x->size()) < 2) return;
  const int axis = g.dice.below(x->rank());
  const int64_t most = random_extent(g.dice, g.room(x->size()));
  if (g.dice.chance(30)) {
    g.add(text("repeat($0, ", most, ", ", axis, ")"), {x},
          oracle::repeat(*x, {int64, {}, {static_cast<Real>(most)}}, axis),
          [=](const Arrays& a) { return repeat(a[0], most, axis); });
    return;
  }
  const Term counts = valid_indices(g, {x->shape[axis]}, most + 1, false);
  Tensor value = oracle::repeat(*x, *counts, axis);
  Length length;
  if (g.dice.chance(50)) length = g.dice.between(1, most * x->shape[axis]);
  if (length) value = oracle::with_length(value, axis, *length);
  g.add(text("repeat($0, $1, ", axis, length ? text(", ", *length) : "", ")"), {x, counts},
        std::move(value), [=](const Arrays& a) { return repeat(a[0], a[1], axis, length); });
}

void nonzero_move(Generator& g, const Term& x) {
  if (x->rank() == 0) return;
  const int axis = g.dice.below(x->rank());
  Tensor value = oracle::nonzero(*x, axis);
  Length length;
  if (g.dice.chance(50)) length = g.dice.between(0, x->size() + 2);
  if (length) value = oracle::with_length(value, 0, *length);
  g.add(text("nonzero($0", length ? text(", ", *length) : "", ")[", axis, "]"), {x},
        std::move(value), [=](const Arrays& a) { return nonzero(a[0], length)[axis]; });
}

}  // namespace

std::vector<Move> index_moves() {
  return {{6, view},        {2, update_view}, {4, gather},          {3, scatter},
          {2, select},      {2, look_up},     {1, update_selected}, {3, accumulate},
          {1, take_along},  {1, insert_move}, {1, erase_move},      {1, repeat_move},
          {1, nonzero_move}};
}

}  // namespace weft::fuzz
