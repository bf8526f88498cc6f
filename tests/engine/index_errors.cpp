// Every index is checked, and an IndexError belongs to the array that has the bad index.
#include <limits>

#include "tests/engine/errors.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

bool mentions(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

void check_names_line(const Array& result, int line) {
  const std::string error = error_of([&] { return result.eval(); });
  CAPTURE(error);
  CHECK(error.starts_with("IndexError"));
  CHECK(mentions(error, "index 7 "));
  CHECK(error.ends_with(fmt::format("index_errors.cpp:{})", line)));
}

TEST_CASE("an IndexError names the operation, the numbers and the caller") {
  const Array x = zeros({5}, float32);
  const Array bad = array({0, 7});
  const std::string error = error_of([&] { return x.index_add(0, bad, 1).eval(); });
  CAPTURE(error);
  CHECK(error.starts_with(
      "IndexError: index_add: index 7 is out of range for axis 0 of size 5 (called at "));

  check_names_line(x.index_add(0, bad, 1), __LINE__);
  check_names_line(x[bad], __LINE__);
  check_names_line(x(newaxis, bad), __LINE__);
  check_names_line(x.at(bad).add(1), __LINE__);
  check_names_line(x.take(bad), __LINE__);
  check_names_line(take_along_axis(x, bad, 0), __LINE__);
  check_names_line(index_update(x, bad, 1), __LINE__);
  check_names_line(gather_nd(x, bad(newaxis)), __LINE__);
  check_names_line(insert(x, bad, 1), __LINE__);
}

TEST_CASE("an index is checked even where the operand does not depend on it") {
  const Array bad = array({0, 7});
  for (const Array& x : {zeros({5}, int32), array(1).broadcast_to({5}), array({1}) * 2}) {
    CHECK_THROWS_AS((x[bad] + 1).eval(), IndexError);
  }
}

TEST_CASE("an IndexError names the axis and the index as it was given") {
  const Array x = zeros({2, 3}, float32);
  CHECK(mentions(error_of([&] { return x(array({1}), array({-4})).eval(); }),
                 "index -4 is out of range for axis 1 of size 3"));
  CHECK(mentions(error_of([&] { return x[array({~std::uint64_t{0}})].eval(); }),
                 "index 18446744073709551615 "));
}

TEST_CASE("an IndexError is raised each time, by all that depends on the index") {
  const Array bad = arange(5)[array({1, 5})];
  const Array early = bad.sum();
  std::vector<int64_t> destination(2);
  for (int time = 0; time < 2; ++time) {
    CHECK_THROWS_AS(bad.eval(), IndexError);
    CHECK_THROWS_AS(early.eval(), IndexError);
    CHECK_THROWS_AS((bad + 1).eval(), IndexError);
    CHECK_THROWS_AS(bad.sort().eval(), IndexError);
    CHECK_THROWS_AS(bad[bad > 0].eval(), IndexError);
    CHECK_THROWS_AS(bad.copy().eval(), IndexError);
    CHECK_THROWS_AS(bad.copy_to(destination), IndexError);
    CHECK(error_of([&] { return bad.to_vector<int>(); }).starts_with("IndexError"));
    CHECK(error_of([&] { return bad.span<int64_t>(); }).starts_with("IndexError"));
    CHECK(error_of([&] { return early.item<int>(); }).starts_with("IndexError"));
    CHECK(error_of([&] { return fmt::format("{}", bad); }).starts_with("IndexError"));
  }
  CHECK(bad.shape() == Shape{2});
}

TEST_CASE("the other results of an evaluation stay valid") {
  const Array x = array({10, 20, 30});
  const Array shared = x * 2;
  const Array good = shared[array({2, 1, 0})];
  const Array bad = shared[array({0, 3, 1})];
  const Array total = shared.sum();
  CHECK_THROWS_AS(eval(good, bad, total), IndexError);
  CHECK(holds(good, {60, 40, 20}));
  CHECK(holds(total, {120}));
  CHECK(holds(shared, {20, 40, 60}));
  CHECK_THROWS_AS(bad.eval(), IndexError);
}

TEST_CASE("a failure leaves nothing behind in the plan") {
  const Array x = array({10, 20, 30});
  CHECK_THROWS_AS(x[array({3})].eval(), IndexError);
  CHECK(holds(x[array({2})], {30}));
  CHECK_THROWS_AS(x[array({-4})].eval(), IndexError);
}

TEST_CASE("an unrelated call never raises another array's error") {
  const Array x = array({10, 20, 30});
  Array chain = x[array({9})];
  // Long enough that the engine evaluates a part of it early.
  for (int step = 0; step < 20'000; ++step) chain = chain + 1;
  CHECK(holds(x + 1, {11, 21, 31}));
  CHECK_THROWS_AS(chain.eval(), IndexError);
}

TEST_CASE("a failed update leaves its inputs, and what else reads them, intact") {
  const Array indices = array({0, 1, 3, 2});
  Array x = array({10, 20, 30});
  CHECK_THROWS_AS(x.at(indices).add(1).eval(), IndexError);
  CHECK(holds(x, {10, 20, 30}));
  CHECK(holds(indices, {0, 1, 3, 2}));

  const Array reader = x * 2;
  x = x.at(indices).set(0);
  CHECK_THROWS_AS(eval(x, reader), IndexError);
  CHECK(holds(reader, {20, 40, 60}));
  CHECK_THROWS_AS(x.eval(), IndexError);
}

TEST_CASE("indices are checked at their full width") {
  using Limits = std::numeric_limits<int64_t>;
  constexpr int64_t wraps = int64_t{1} << 32;
  const Array x = arange(12, float32).reshape({3, 4}).eval();
  for (const int64_t wild : {wraps, wraps + 1, -wraps, wraps << 30, Limits::max(), Limits::min()}) {
    CAPTURE(wild);
    const Array i = array({int64_t{0}, wild});
    CHECK_THROWS_AS(x[wild].eval(), IndexError);
    CHECK_THROWS_AS(x[i].eval(), IndexError);
    CHECK_THROWS_AS(x(slice(), i).sum().eval(), IndexError);
    CHECK_THROWS_AS(x.at(i).set(1).eval(), IndexError);
    CHECK_THROWS_AS(x.at(i, i).unique().add(1).eval(), IndexError);
    CHECK_THROWS_AS(insert(x, i, 1).eval(), IndexError);
    CHECK_THROWS_AS(erase(x, i).eval(), IndexError);
    CHECK(holds(x.at(i, 1).bounds(Bounds::drop).get(), {1, 0}));
    CHECK(holds(x.at(i, 1).bounds(Bounds::clip).get(), {1, wild < 0 ? 1.0 : 9.0}));
  }
  CHECK_THROWS_AS(x[~std::uint64_t{0}].eval(), IndexError);
  CHECK_THROWS_AS(x[array({~std::uint32_t{0}})].eval(), IndexError);
}

TEST_CASE("one bad index is found wherever it lies, in every kind of kernel") {
  const Array x = uniform({20'000});
  for (const int n : {1, 19, 140'001}) {
    for (const int place : {0, n / 2, n - 1}) {
      CAPTURE(n);
      CAPTURE(place);
      const Array i = random_positions({n}, 20'000).at(place).set(20'000).eval();
      CHECK_THROWS_AS(x[i].eval(), IndexError);
      CHECK_THROWS_AS(x[i].max().eval(), IndexError);
      CHECK_THROWS_AS(x[i].cumsum().eval(), IndexError);
      CHECK_THROWS_AS(softmax(x[i]).eval(), IndexError);
      CHECK_THROWS_AS(x.at(i).add(1).eval(), IndexError);
      CHECK_THROWS_AS(x.at(i % 20'000).add(x[i]).eval(), IndexError);
      CHECK_THROWS_AS(zeros({100}, float32).at(floor_divide(i, 200)).add(1).eval(), IndexError);
    }
  }
}

TEST_CASE("lanes past the end report no index") {
  for (int n = 1; n <= 33; ++n) {
    // Whatever a kernel computes beyond the n-th index is out of range.
    const Array x = arange(n).eval();
    const double total = n * (n - 1) / 2.0;
    CHECK(holds(x[arange(n) * 1].sum(), {total}));
    CHECK(holds(x[(x + 100).eval() - 100].eval().sum(), {total}));
    CHECK(holds(zeros_like(x).at((x + 100).eval() - 100).add(x).sum(), {total}));
  }
}

TEST_CASE("a false promise of unique indices touches only the target") {
  const Array x = zeros({100}, int32);
  const Array updated = x.at(zeros({100'000}, int32).eval()).unique().add(1).eval();
  CHECK(holds(updated[slice(1, {})], Values(99, 0)));
  CHECK(holds(x.at(array({3, 1})).unique().add(5)[slice(0, 4)], {0, 5, 0, 5}));
}

}  // namespace
}  // namespace weft::test
