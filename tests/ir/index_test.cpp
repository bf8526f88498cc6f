// Index arithmetic against brute force.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <random>

#include "ir/kernel/builder.hpp"

namespace weft::ir {
namespace {

using std::int64_t;

int64_t floor_divide(int64_t a, int64_t b) { return (a - (a % b + b) % b) / b; }

/// An index, and what it must be at each point of the axes.
struct Expected {
  Index index;
  std::function<int64_t(const Extents& point)> at;
};

class Nest {
 public:
  explicit Nest(const Extents& extents) : extents_(extents) {
    for (const int64_t extent : extents) {
      axes.push_back(build.along(build.axis(extent, static_cast<int>(axes.size()) - 1)));
    }
  }

  /// Whether the index is right everywhere, and within the range that it claims.
  bool holds(const Expected& expected) {
    const ValueId id = build.value_of(expected.index);
    for (int64_t flat = 0; flat < product(extents_); ++flat) {
      Extents point;
      for (int64_t rest = flat; const int64_t extent : extents_) {
        point.push_back(rest % extent);
        rest /= extent;
      }
      const int64_t value = expected.at(point);
      if (run(id, point) != value || !Range{value, value}.within(expected.index.range))
        return false;
    }
    return true;
  }

  KernelBuilder build;
  Point axes;

 private:
  int64_t run(ValueId id, const Extents& point) const {
    const Value& value = build.kernel[id];
    if (value.code == Code::axis) return point[value.slot];
    if (value.code == Code::quotient) {
      // Back ends divide without a sign.
      return static_cast<int64_t>(static_cast<std::uint64_t>(run(value.operands[0], point)) /
                                  static_cast<std::uint64_t>(value.sizes[0].value));
    }
    int64_t sum = value.sizes.back().value;
    for (std::size_t k = 0; k < value.operands.size(); ++k) {
      sum += run(value.operands[k], point) * value.sizes[k].value;
    }
    return sum;
  }

  Extents extents_;
};

TEST_CASE("nested sums, quotients and remainders match brute force") {
  std::mt19937 random(1);
  const auto between = [&](int low, int high) {
    return low + static_cast<int64_t>(random() % static_cast<unsigned>(high - low + 1));
  };
  for (int trial = 0; trial < 400; ++trial) {
    Nest nest({between(2, 9), between(10, 14)});
    std::vector<Expected> known{{nest.axes[0], [](const Extents& point) { return point[0]; }},
                                {nest.axes[1], [](const Extents& point) { return point[1]; }}};
    for (int step = 0; step < 4; ++step) {
      const Expected a = known.back(), b = known[between(0, step + 1)];
      const int64_t p = between(-12, 12), q = between(-2, 2), offset = between(-20, 20);
      const int64_t divisor = between(1, 12);
      const Index sum = a.index * p + b.index * q + offset;
      const bool divides = between(0, 1) == 0;
      known.push_back(
          {divides ? nest.build.divide(sum, divisor) : nest.build.remainder(sum, divisor),
           [=](const Extents& point) {
             const int64_t x = a.at(point) * p + b.at(point) * q + offset;
             const int64_t quotient = floor_divide(x, divisor);
             return divides ? quotient : x - quotient * divisor;
           }});
      CAPTURE(trial);
      REQUIRE(nest.holds(known.back()));
    }
  }
}

TEST_CASE("unravel gives row-major coordinates, and ravel cancels it") {
  for (const Extents& shape : {Extents{60}, {3, 20}, {5, 1, 12}, {2, 3, 2, 5}, {1, 15, 4, 1}}) {
    for (const int64_t columns : {2, 4, 5, 6, 30}) {
      Nest nest({60 / columns, columns});
      const Index flat = ravel(nest.axes, {60 / columns, columns});
      const Point point = nest.build.unravel(flat, shape);
      int64_t stride = 60;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        stride /= shape[axis];
        CHECK(nest.holds({point[axis], [&](const Extents& at) {
                            return (at[0] * columns + at[1]) / stride % shape[axis];
                          }}));
      }
      CHECK(ravel(point, shape) == flat);
    }
  }
}

TEST_CASE("a division that the ranges settle leaves no quotient") {
  Nest nest({5, 8});
  const Index flat = ravel(nest.axes, {5, 8});
  CHECK(nest.build.divide(flat, 8) == nest.axes[0]);
  CHECK(nest.build.remainder(flat, 8) == nest.axes[1]);
  CHECK(nest.build.divide(flat - 40, 40) == Index(-1));
  CHECK_FALSE(nest.build.kernel.has(Code::quotient));
}

TEST_CASE("an index is narrow just while it fits in 32 bits") {
  Nest nest({int64_t{1} << 31});
  const auto narrow = [&](const Index& x) {
    return nest.build.kernel[nest.build.value_of(x)].narrow;
  };
  CHECK(narrow(nest.axes[0]));
  CHECK(narrow(nest.axes[0] * -1 - 1));
  CHECK_FALSE(narrow(nest.axes[0] + 1));
  CHECK_FALSE(narrow(nest.axes[0] * -1 - 2));
}

TEST_CASE("a range that overflows is unknown") {
  constexpr Range large{0, int64_t{1} << 62};
  CHECK((large * -1).known());
  CHECK_FALSE((large * 2).known());
  CHECK_FALSE((large + large).known());
  CHECK_FALSE((Range{} + Range{1, 1}).known());
}

TEST_CASE("a reciprocal divides exactly, up to the greatest dividend") {
  Extents divisors;
  for (int64_t small = 2; small < 300; ++small) divisors.push_back(small);
  for (int bit = 9; bit <= 48; ++bit) {
    for (const int off : {-1, 0, 1, 77}) divisors.push_back((int64_t{1} << bit) + off);
  }
  for (const bool narrow : {true, false}) {
    const int64_t most = narrow ? INT32_MAX : INT64_MAX;
    for (const int64_t divisor : divisors) {
      if (divisor > most) continue;
      const auto [multiplier, shift] = reciprocal_of(divisor, narrow);
      const auto exact = [&, multiplier = multiplier, shift = shift](int64_t x) {
        return static_cast<__uint128_t>(x) * multiplier >> (narrow ? shift : 64 + shift) ==
               static_cast<__uint128_t>(x / divisor);
      };
      // The error grows with the dividend, and shows first just under a multiple.
      const int64_t last = most / divisor * divisor;
      CAPTURE(divisor);
      CHECK(std::ranges::all_of(Extents{0, divisor - 1, divisor, last - 1, last, most}, exact));
      if (narrow) CHECK(multiplier <= UINT32_MAX);
    }
  }
}

}  // namespace
}  // namespace weft::ir
