// Chains of views over arrays too large to store, whose indices lie on both sides of 32 bits. Each
// element is its own position in the first array, and only a small window of the last is computed.
#include <doctest/doctest.h>
#include <cstdlib>
#include <string_view>

#include <algorithm>
#include <functional>

#include <weft/creation.hpp>
#include <weft/layout.hpp>

#include "tests/fuzz/samples.hpp"
#include "tests/fuzz/text.hpp"

namespace weft::fuzz {
namespace {

using std::int64_t;

struct Vast {
  Array array;
  std::function<int64_t(Extents point)> at;
  std::string history;

  Extents shape() const {
    const Shape extents = array.shape();
    return {extents.begin(), extents.end()};
  }
};

Extents unravel(int64_t flat, const Extents& shape) {
  Extents point = oracle::row_major_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    point[axis] = flat / point[axis] % shape[axis];
  return point;
}

Vast reshaped(const Vast& x, const Extents& shape) {
  return {x.array.reshape(shape),
          [=, at = x.at, old = x.shape()](const Extents& point) {
            int64_t flat = 0;
            for (std::size_t k = 0; k < shape.size(); ++k) flat = flat * shape[k] + point[k];
            return at(unravel(flat, old));
          },
          text(x.history, " reshape ", shape)};
}

Vast transposed(const Vast& x, const Extents& axes) {
  return {x.array.transpose(axes),
          [=, at = x.at](const Extents& point) {
            Extents source(point.size());
            for (std::size_t k = 0; k < point.size(); ++k) source[axes[k]] = point[k];
            return at(source);
          },
          text(x.history, " transpose ", axes)};
}

/// `source` gives the step along the axis that each step reads, or a negative one for padding.
Vast moved(const Vast& x, const Array& result, int axis, const std::string& how,
           const std::function<int64_t(int64_t)>& source) {
  return {result,
          [=, at = x.at](Extents point) {
            point[axis] = source(point[axis]);
            return point[axis] < 0 ? -1 : at(point);
          },
          text(x.history, " ", how, " on axis ", axis)};
}

/// At most `most` steps: from an end of the axis, or spread over the whole of it.
Vast sliced(Dice& dice, const Vast& x, int axis, int64_t most) {
  const int64_t extent = x.array.shape(axis), count = std::min(extent, most);
  const int64_t step = dice.chance(60) ? 1 : extent / count;
  const int64_t spare = extent - (count - 1) * step - 1;
  const int64_t start = dice.one_of<int64_t>({0, spare, spare / 2, dice.between(0, spare)});
  std::vector<Index> subscript(axis, slice());
  subscript.emplace_back(slice(start, start + (count - 1) * step + 1, step));
  return moved(x, x.array.index(subscript), axis, text("slice ", Extents{start, count, step}),
               [=](int64_t k) { return start + k * step; });
}

Vast random_view(Dice& dice, const Vast& x) {
  const int axis = dice.below(x.array.ndim());
  const int64_t n = x.array.shape(axis),
                some = dice.chance(50) ? dice.between(0, n) : dice.below(20) % n;
  switch (dice.below(8)) {
    case 0:
    case 1: return reshaped(x, random_factors(dice, x.array.size()));
    case 2: return transposed(x, dice.permutation(x.array.ndim()));
    case 3: return sliced(dice, x, axis, std::max<int64_t>(n / 2, 1));
    case 4: return moved(x, x.array.flip(axis), axis, "flip", [=](int64_t k) { return n - 1 - k; });
    case 5:
      return moved(x, roll(x.array, some, axis), axis, text("roll ", some),
                   [=](int64_t k) { return (k + n - some) % n; });
    case 6:
      return moved(x, concatenate({x.array, x.array.flip(axis)}, axis), axis, "mirror",
                   [=](int64_t k) { return k < n ? k : 2 * n - 1 - k; });
    default: break;
  }
  std::vector<std::pair<int64_t, int64_t>> widths(x.array.ndim());
  widths[axis].first = some;
  return moved(x, pad(x.array, widths, Pad::constant, -1), axis, text("pad ", some),
               [=](int64_t k) { return k - some; });
}

/// Unfused, every view is stored, and these would take terabytes.
bool runs_unfused() {
  const char* setting = std::getenv("WEFT_FUSE");
  return setting != nullptr && std::string_view(setting) == "0";
}

TEST_CASE("views of vast arrays read the right elements" * doctest::skip(runs_unfused())) {
  for (int seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    int64_t size = 1;
    for (const int bits = dice.one_of({29, 30, 31, 31, 32, 36}); size >> bits == 0;) {
      size *= seed % 3 == 0 ? 2 : dice.one_of({2, 2, 3, 5, 7});
    }
    Vast x{arange(size), [](const Extents& point) { return point[0]; }, text("arange ", size)};
    for (int views = dice.below(5); views >= 0; --views) x = random_view(dice, x);
    for (int axis = x.array.ndim() - 1; axis >= 0; --axis) {
      x = sliced(dice, x, axis, axis + 1 == x.array.ndim() ? 77 : 3);
    }
    Tensor expected{int64, x.shape()};
    for (int64_t k = 0; k < x.array.size(); ++k) {
      expected.values.push_back(x.at(unravel(k, expected.shape)));
    }
    INFO(x.history);
    CHECK(oracle::difference(expected, read(x.array)) == "");
  }
}

}  // namespace
}  // namespace weft::fuzz
