// Reductions and scans of numbers of every size, against the oracle, and the order that scans keep.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include <weft/weft.hpp>

#include "tests/fuzz/samples.hpp"
#include "tests/fuzz/spellings.hpp"
#include "tests/oracle/folds.hpp"

namespace weft::fuzz {
namespace {

using oracle::Binary;

struct Layout {
  Extents shape;
  int axis;
};
/// Unrolled, short, long and tiled, along rows and down columns.
const std::vector<Layout> layouts{{{40, 3}, 1}, {{30, 11}, 1},  {{9, 100}, 1},  {{3, 2500}, 1},
                                  {{60, 9}, 0}, {{300, 17}, 0}, {{140'001}, 0}, {{17'000, 8}, 0}};

Tensor drawn(Dice& dice, const Extents& shape, DType dtype, Flavour flavour) {
  Tensor x{dtype, shape, std::vector<Real>(oracle::product(shape))};
  for (Real& value : x.values) value = random_value(dice, dtype, flavour);
  return x;
}

TEST_CASE("folds leave the range only where their results do") {
  Dice dice(1);
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    for (const auto& [shape, axis] : layouts) {
      if (detail::is_half(dtype) && oracle::product(shape) > 1000) continue;
      for (const Flavour flavour :
           {Flavour::wide, Flavour::vast, Flavour::minute, Flavour::half_zeros}) {
        INFO(fmt::format("{} {}, flavour {}", dtype, Shape(shape), static_cast<int>(flavour)));
        const Tensor x = drawn(dice, shape, dtype, flavour);
        const Array given = owned(x);
        CHECK(difference(reduce(Binary::add, x, {axis}, false), read(given.sum(axis))) == "");
        CHECK(difference(reduce(Binary::multiply, x, {axis}, false), read(given.prod(axis))) == "");
        CHECK(difference(scan(Binary::add, x, axis), read(given.cumsum(axis))) == "");
        CHECK(difference(scan(Binary::multiply, x, axis), read(given.cumprod(axis))) == "");
        for (const auto& [which, name, call] : statistics) {
          CAPTURE(std::string(name));
          CHECK(difference(statistic(which, x, axis), read(call(given, axis))) == "");
        }
      }
    }
  }
}

TEST_CASE("a scan is monotone where the serial loop is, and its identity changes nothing") {
  Dice dice(2);
  for (const DType dtype : {float32, float64}) {
    for (const auto& [shape, axis] : layouts) {
      INFO(fmt::format("{} {}", dtype, Shape(shape)));
      const Array x = owned(drawn(dice, shape, dtype, Flavour::half_zeros));
      const Array stays = moveaxis(x, axis, 0)(slice(1, {})) == 0;
      for (const Array& rising :
           {x.cumsum(axis), -(1 - x * 1e-4).cumprod(axis), (1 + x * 1e-4).cumprod(axis)}) {
        const Array rise = diff(moveaxis(rising.eval(), axis, 0), 1, 0);
        CHECK(count_nonzero(where(stays, rise != 0, rise < 0)).item<int>() == 0);
      }
    }
  }
}

}  // namespace
}  // namespace weft::fuzz
