// Functions that Weft composes from several primitives.
#include <algorithm>
#include <cmath>

#include <weft/elementwise.hpp>
#include <weft/indexing.hpp>
#include <weft/products.hpp>
#include <weft/random.hpp>
#include <weft/reductions.hpp>

#include "tests/fuzz/spellings.hpp"
#include "tests/fuzz/subscripts.hpp"

namespace weft::fuzz {
namespace {

using oracle::Binary;
using oracle::is_float;

Term product(Generator& g, const Term& a, const Term& b) {
  return g.add("matmul($0, $1)", {a, b}, oracle::matmul(*a, *b),
               [](const Arrays& both) { return matmul(both[0], both[1]); });
}

/// A float of whole numbers, whose products and their sums are exact.
Term tamed(Generator& g, const Term& x) {
  const auto is_tame = [](Real value) { return std::abs(value) < 10 && value == std::rint(value); };
  if (std::ranges::all_of(x->values, is_tame)) return x;
  return cast(g, combine(g, Binary::remainder, cast(g, x, int8), 7), x->dtype);
}

void matmul_move(Generator& g, const Term& x) {
  if (x->rank() < 2 || x->rank() > 4) return;
  const bool on_left = g.dice.chance(60);
  Extents shape = x->shape;
  const int64_t inner = shape[x->rank() - (on_left ? 1 : 2)];
  const int64_t kept = shape[x->rank() - (on_left ? 2 : 1)];
  const int64_t added = random_extent(g.dice, 8 * g.room(x->size()));
  if (g.room(x->size() / std::max<int64_t>(inner, 1) * added) == 0 || x->size() == 0) return;
  shape.end()[-2] = on_left ? inner : added;
  shape.end()[-1] = on_left ? added : inner;
  if (g.dice.chance(50)) shape.erase(shape.begin(), shape.end() - 2);
  Term mine = x, other = g.exactly(shape, g.dice.chance(80) ? x->dtype : g.dtype());
  // BLAS may round in another way from one call to the next.
  const bool may_use_blas = inner > 4 && added > 4 && (kept > 4 || x->rank() > 2);
  // Nor does it keep partial sums in range, or round each product to infinity by itself.
  const auto is_vast = [](Real value) { return std::abs(value) > 1e15L; };
  const bool may_overflow =
      std::ranges::any_of(mine->values, is_vast) || std::ranges::any_of(other->values, is_vast);
  if (may_use_blas && is_float(oracle::promote(x->dtype, other->dtype)) &&
      (g.style() != Style::differentiated || may_overflow)) {
    mine = tamed(g, mine);
    other = tamed(g, other);
  }
  product(g, on_left ? mine : other, on_left ? other : mine);
}

void index_add_move(Generator& g, const Term& x) {
  if (x->rank() == 0 || x->size() == 0 || x->dtype == bool_) return;
  const int axis = g.dice.below(x->rank());
  Extents shape = x->shape;
  shape[axis] = random_extent(g.dice, g.room(x->size() / shape[axis]));
  const Term indices = random_indices(g, {shape[axis]}, x->shape[axis], Bounds::raise);
  const Term values = g.fitting(shape, x->dtype);
  const int alpha = detail::is_half(x->dtype) ? 1 : g.dice.one_of({1, 1, 3});
  std::vector<oracle::Entry> entries(axis, Slice{});
  entries.emplace_back(*indices);
  const Tensor scaled = oracle::apply(Binary::multiply, *values, {x->dtype, {}, {Real(alpha)}});
  g.add(text("index_add($0, ", axis, ", $1, $2, ", alpha, ")"), {x, indices, values},
        oracle::scatter(Binary::add, *x, oracle::locate(x->shape, entries, Bounds::raise), scaled),
        [=](const Arrays& a) { return index_add(a[0], axis, a[1], a[2], alpha); });
}

void bincount_move(Generator& g, const Term& x) {
  const int64_t bins = random_extent(g.dice, g.typical_size);
  const Term weights = reshaped(g, x, {x->size()});
  const Term indices = valid_indices(g, {x->size()}, bins, false);
  const oracle::Elements named = oracle::locate({bins}, {*indices}, Bounds::raise);
  const Tensor zeros{float64, {bins}, std::vector<Real>(bins)};
  g.add(text("bincount($0, $1, ", bins, ")"), {indices, weights},
        oracle::scatter(Binary::add, zeros, named, oracle::astype(*weights, float64)),
        [=](const Arrays& a) { return bincount(a[0], a[1], bins); });
}

void unique_move(Generator& g, const Term& x) {
  if (g.style() == Style::differentiated) return;  // a nudge would change its length
  Tensor value = oracle::sort(oracle::reshape(*x, {x->size()}), 0);
  const auto same = [](Real a, Real b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  value.values.erase(std::unique(value.values.begin(), value.values.end(), same),
                     value.values.end());
  value.shape = {value.size()};
  g.add("unique($0)", {x}, std::move(value), [](const Arrays& a) { return unique(a[0]); });
}

void diff_move(Generator& g, const Term& x) {
  if (x->rank() == 0 || x->size() == 0) return;
  const int axis = g.dice.below(x->rank());
  const int64_t count = x->shape[axis] - 1;
  g.add(text("diff($0, 1, ", axis, ")"), {x},
        oracle::apply(x->dtype == bool_ ? Binary::not_equal : Binary::subtract,
                      oracle::along(*x, axis, oracle::progression(count, 1)),
                      oracle::along(*x, axis, oracle::progression(count))),
        [=](const Arrays& a) { return diff(a[0], 1, axis); });
}

/// Reductions that choose their own dtype.
void tally(Generator& g, const Term& x) {
  if (x->rank() == 0) return;
  const int axis = g.dice.below(x->rank());
  const auto add = [&](const char* name, Binary op, const Tensor& terms, auto call) {
    g.add(text(name, "($0, ", axis, ")"), {x}, oracle::reduce(op, terms, {axis}, false),
          [=](const Arrays& a) { return call(a[0], axis); });
  };
  const Tensor truths = oracle::astype(*x, bool_);
  const DType total = is_float(x->dtype)              ? x->dtype
                      : detail::is_unsigned(x->dtype) ? uint64
                                                      : int64;
  switch (g.dice.below(4)) {
    case 0: return add("any", Binary::add, truths, [](auto y, int k) { return any(y, k); });
    case 1: return add("all", Binary::multiply, truths, [](auto y, int k) { return all(y, k); });
    case 2:
      return add("count_nonzero", Binary::add, oracle::astype(truths, int64),
                 [](auto y, int k) { return count_nonzero(y, k); });
    default:
      return add("sum", Binary::add, oracle::astype(*x, total),
                 [](auto y, int k) { return sum(y, k); });
  }
}

void statistic(Generator& g, const Term& x) {
  if (x->rank() == 0 || x->size() == 0) return;
  const auto [which, name, call] = statistics[g.dice.below(std::ssize(statistics))];
  const int axis = g.dice.below(x->rank());
  g.add(text(name, "($0, ", axis, ")"), {x}, oracle::statistic(which, *x, axis),
        [call, axis](const Arrays& a) { return call(a[0], axis); });
}

void noise(Generator& g, const Term& x) {
  if (!is_float(x->dtype)) return;
  const int seed = g.data.below(1000);
  const Term drawn = g.add(
      text("random::uniform(random::key(", seed, "), ", x->shape, ", ", x->dtype, ")"), {},
      anything(x->dtype, x->shape), [seed, shape = x->shape, dtype = x->dtype](const Arrays&) {
        return random::uniform(random::key(seed), shape, dtype);
      });
  arithmetic(g, x, drawn);
}

}  // namespace

std::vector<Move> composite_moves() {
  return {{3, matmul_move}, {2, index_add_move}, {1, bincount_move}, {1, unique_move},
          {1, diff_move},   {2, tally},          {2, statistic},     {1, noise}};
}

}  // namespace weft::fuzz
