// Wrong values that other array engines have shipped, each as a small input with the right result.
#include <cmath>

#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

TEST_CASE("a gather is not fused past the scatter that it reads") {
  const Array x = array({1.0, 2.0, 5.0});
  const Array i = array({0, 0, 0});
  CHECK(holds(x / zeros({1}, float64).at(i).add(x)[i], {0.125, 0.25, 0.625}));
}

TEST_CASE("an update sees its target as it was") {
  const Array i = array({0, 0});
  Array y = array({1, 2});
  y = y.at(i).set(y[i] * 2);  // the old handle is gone, so its memory may be reused
  CHECK(holds(y, {2, 2}));

  Array a = array({1, 2, 3});
  a = a.at(array({1, 2, 0})).add(a);
  CHECK(holds(a, {4, 3, 5}));
}

TEST_CASE("negative indices count from the end, and the index array is left alone") {
  const Array i = array({-1, -3, -1});
  CHECK(holds(array({0, 0, 0}).at(i).add(array({1, 2, 4})), {2, 0, 5}));
  CHECK(holds(i, {-1, -3, -1}));
}

TEST_CASE("an axis may be longer than its index's dtype can count") {
  CHECK(holds(arange(256)[array({200}, uint8)], {200}));
  CHECK(holds(arange(300)[array({-1, 5}, int8)], {299, 5}));
  CHECK(holds(zeros({300}, int32).at(array({-1}, int8)).add(7)[299], {7}));
}

TEST_CASE("index arrays that a slice parts put their axis first") {
  const Array picked = arange(24).reshape({2, 3, 4})(0, slice(), array({1, 2}));
  CHECK(picked.shape() == Shape{2, 3});
  CHECK(holds(picked, {1, 5, 9, 2, 6, 10}));
}

TEST_CASE("empty operands keep their shapes") {
  const Array updated = zeros({3, 0}, float32).at(array({0, 2})).add(zeros({2, 0}, float32));
  CHECK(updated.eval().shape() == Shape{3, 0});
  CHECK(arange(5)[zeros({5}, bool_)].eval().shape() == Shape{0});
}

TEST_CASE("16-bit sums do not stall") {
  // bfloat16 holds 3008 and not 3000.
  for (const auto& [dtype, n] : {std::pair{float16, 3000}, std::pair{bfloat16, 3008}}) {
    const Array x = ones({n}, dtype).eval();
    const double total = n;
    CHECK(holds(x.sum(), {total}));
    CHECK(holds(x.cumsum().eval()[-1], {total}));
    CHECK(holds(zeros({1}, dtype).at(zeros({n}, int32)).add(x), {total}));
  }
}

// Checks every 4,099th row of the running sums, and the last.
void check_running_sums(const Array& sums, int64_t rows) {
  const Array on_cpu = sums.to(Device::cpu());
  const std::span<const float> values = on_cpu.span<float>();
  const int64_t columns = sums.size() / rows;
  double worst = 0;
  for (int64_t row = rows - 1; row >= 0; row -= 4099) {
    for (const float value : values.subspan(row * columns, columns)) {
      const double error = std::abs(value / (double{0.1f} * static_cast<double>(row + 1)) - 1);
      if (!(error <= worst)) worst = error;
    }
  }
  CHECK(worst <= 1e-5);
}

TEST_CASE("float32 sums do not drift") {
  constexpr int64_t rows = 1 << 25;
  constexpr double total = rows * double{0.1f};
  for (const Shape& shape : {Shape{rows}, Shape{rows, 2}}) {
    CAPTURE(shape);
    const Array x = full(shape, 0.1f, float32).eval();
    CHECK(holds(x.sum(0), Values(shape.size(), total), 1e-5));
    CHECK(holds(x.mean(0), Values(shape.size(), 0.1f), 1e-5));
    check_running_sums(x.cumsum(0).eval(), rows);
  }
}

TEST_CASE("a scatter may be batched") {
  const Array batch = arange(2)(slice(), newaxis);
  const Array columns = array({{0, 0}, {2, 1}});
  CHECK(holds(zeros({2, 3}, int32).at(batch, columns).add(array({{1, 2}, {3, 4}})),
              {3, 0, 0, 0, 4, 3}));
}

TEST_CASE("an extent may pass 65,535 beside the scanned axis") {
  const Array x = ones({2, 70'000}, float32).eval();
  Values expected(70'000, 1);
  expected.resize(140'000, 2);
  CHECK(holds(x.cumsum(0), expected));
  CHECK(holds(x.transpose().cumsum(1).eval().transpose(), expected));
}

TEST_CASE("positions may pass 2^32") {
  constexpr int64_t far = int64_t{1} << 40;
  const Array huge = arange(far);
  CHECK(holds(huge[array({far - 1, int64_t{-2}})], {far - 1, far - 2}));
  CHECK(holds(huge.reshape({1 << 20, 1 << 20}).transpose()(3, -1), {far - (1 << 20) + 3}));
  constexpr int64_t half = far / 2;
  CHECK(holds(huge[slice({}, {}, half)], {0, half}));
}

TEST_CASE("insert: one position, however it is spelled, takes a whole block") {
  const Array a = array({10, 20, 30});
  const std::vector<Index> spellings{1, array({1}), slice(1, 2), array({false, true, false})};
  for (const Index& place : spellings) {
    CHECK(holds(insert(a, place, array({7, 8})), {10, 7, 8, 20, 30}));
  }
}

TEST_CASE("insert: only an integer or a 0-d array moves the values' first axis") {
  const Array m = arange(6).reshape({3, 2});
  const Array values = array({7, 8, 9});
  CHECK(holds(insert(m, 1, values, 1), {0, 7, 1, 2, 8, 3, 4, 9, 5}));
  CHECK(holds(insert(m, array(1), values, 1), {0, 7, 1, 2, 8, 3, 4, 9, 5}));
  CHECK(holds(insert(m, array({1}), values, 1), {0, 7, 8, 9, 1, 2, 7, 8, 9, 3, 4, 7, 8, 9, 5}));
}

TEST_CASE("insert: several positions are wrapped and stably sorted") {
  const Array a = array({10, 20, 30});
  CHECK(holds(insert(a, array({-1, 2}), array({1, 2})), {10, 20, 1, 2, 30}));
  CHECK(holds(insert(a, slice({}, {}, -1), array({1, 2, 3})), {3, 10, 2, 20, 1, 30}));
  CHECK(holds(insert(a, array({0, 1}), array({2.9, -2.9})), {2, 10, -2, 20, 30}));
  CHECK(holds(insert(a, array({3, 0}, uint64), 7), {7, 10, 20, 30, 7}));
  CHECK(holds(insert(arange(300), array({-1, 5}, int8), -7)[slice(-3, {})], {298, -7, 299}));
}

TEST_CASE("insert: bad positions and values are refused") {
  const Array a = array({10, 20, 30});
  CHECK_THROWS_AS(insert(a, array({4, 0}), 7).eval(), IndexError);
  CHECK_THROWS_AS(insert(a, array({-4, 0}), 7).eval(), IndexError);
  CHECK_THROWS_AS(insert(a, array({{0, 1}, {1, 2}}), 7).eval(), ShapeError);
  CHECK_THROWS_AS(insert(a, array({0, 1}), array({7, 8, 9})).eval(), ShapeError);
}

}  // namespace
}  // namespace weft::test
