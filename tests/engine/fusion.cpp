// Each kind of kernel takes in what it should: few kernels, and no large temporary.
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

// A step's result, given to a formula to mark where it could be cut.
using Step = std::function<Array(const Array&)>;
using Formula = std::function<Array(const Step&)>;

// Every temporary that these tests rule out takes 4 MiB or more.
constexpr int64_t scratch_allowance = mib;

// The fused result is held to the one that is evaluated step by step.
void check_fuses(int kernels, const Formula& formula) {
  const ScopedThreads threads(2);  // scratch grows with the number of threads
  Array fused;
  const Cost cost = cost_of([&] {
    fused = formula([](const Array& x) { return x; });
    fused.eval();
  });
  CHECK(cost.kernels_run >= 1);
  CHECK(cost.kernels_run <= kernels);
  CHECK(cost.peak_bytes <= fused.size() * itemsize(fused.dtype()) + scratch_allowance);

  const Array stepwise = formula([](const Array& x) { return x.eval(); });
  CHECK(fused.shape() == stepwise.shape());
  CHECK(allclose(fused, stepwise, 1e-4, 1e-3));
}

TEST_CASE("building an expression runs nothing and allocates nothing") {
  const Array x = uniform({256, 256});
  const Array i = random_positions({100}, 256);
  Array y;
  const Cost cost = cost_of([&] {
    y = insert(x.at(i).add(1).at(x > 0.5).set(0), i, 2, 0).cumsum(0).sort().sum(1);
    y = repeat(y, 2) + bincount(i, {}, 712) + nonzero(x, 712)[0];
  });
  CHECK(y.shape() == Shape{712});
  CHECK(cost.kernels_run == 0);
  CHECK(cost.peak_bytes < kib);
}

TEST_CASE("an evaluated array is not evaluated again, and lets go of its operands") {
  const int64_t live = stats().bytes_live;
  Array total = (uniform({mib}) * 2).sum();
  CHECK(stats().bytes_live >= live + 4 * mib);
  total.eval();
  CHECK(stats().bytes_live < live + 64 * kib);
  CHECK(cost_of([&] { total.eval(); }).kernels_run == 0);
  total = Array();
  CHECK(stats().bytes_live == live);
}

TEST_CASE("fusion: a map takes in views") {
  const Array a = uniform({1024, 2048});
  const Array b = uniform({1024}, 1);
  check_fuses(1, [&](const Step& step) {
    return step(step(step(a.transpose() * 2)(slice({}, {}, -2))).exp()) + b;
  });
}

TEST_CASE("fusion: a map takes in rolls, pads, joins and gathers") {
  const Array x = uniform({1024, 1024});
  const Array rows = random_positions({1024}, 1024);
  check_fuses(
      1, [&](const Step& step) { return step(roll(step(x * 2), 1, 1)) + step(roll(x, -1, 0)); });
  check_fuses(1, [&](const Step& step) { return step(pad(step(x + 1), {{1, 1}, {2, 0}})) * 3; });
  check_fuses(1, [&](const Step& step) { return step(concatenate({step(x * 2), step(-x)})) + 1; });
  check_fuses(1, [&](const Step& step) { return step(step(x * x)[rows]).sqrt(); });
}

TEST_CASE("fusion: a map has several outputs") {
  const Array x = uniform({mib});
  Array low = x * x - 1;
  Array high = x * x + 1;
  const Cost cost = cost_of([&] { eval(low, high); });
  CHECK(cost.kernels_run == 1);
  CHECK(cost.peak_bytes <= 8 * mib + scratch_allowance);
  CHECK(allclose(high - low, full({}, 2, float32)));
}

TEST_CASE("fusion: a reduction takes in producers and consumers") {
  const Array table = uniform({1000, 64});
  const Array bags = random_positions({2048, 16}, 1000);
  check_fuses(1, [&](const Step& step) { return step(step(table[bags]).sum(1)).sqrt(); });
}

TEST_CASE("fusion: sibling reductions share a pass") {
  const Array x = uniform({1024, 1024});
  check_fuses(1, [&](const Step& step) { return step(step(x * x).sum(1)) / step(x.max(1)); });
  const Array least = x.min();
  const Array total = x.sum();
  CHECK(cost_of([&] { eval(least, total); }).kernels_run == 1);
}

TEST_CASE("fusion: a reduction is the producer of another") {
  const Array x = uniform({32'768, 8});
  const Array centres = uniform({32, 8}, 1);
  // Whole numbers, so that the distances do not round and ties fall alike.
  const Array points = (x * 64).floor().eval();
  const Array means = (centres * 64).floor().eval();
  check_fuses(1, [&](const Step& step) {
    return step(step(points(slice(), newaxis) - means).square().sum(-1)).argmin(1);
  });
}

TEST_CASE("fusion: N-body forces in three dimensions") {
  const Array position = uniform({1024, 3});
  const Array mass = (uniform({1024, 1}, 1) / 1024).eval();
  check_fuses(1, [&](const Step& step) {
    const Array offset = step(position - position(slice(), newaxis));
    const Array squared = step(offset.square().sum(-1, keepdims) + 0.01);
    return step(mass * offset / (squared * squared.sqrt())).sum(1);
  });
}

TEST_CASE("fusion: softmax and layer norm are one pass over each row") {
  const Array x = uniform({1024, 1024});
  const Array gain = uniform({1024}, 1);
  check_fuses(1, [&](const Step& step) {
    const Array powers = step((x - step(x.max(1, keepdims))).exp());
    return powers / step(powers.sum(1, keepdims)) * 1000;
  });
  check_fuses(1, [&](const Step& step) { return step(softmax(step(x * 2))) * 1000; });
  check_fuses(1, [&](const Step& step) {
    const Array centred = step(x - step(x.mean(1, keepdims)));
    return centred / step(centred.square().mean(1, keepdims) + 1e-5).sqrt() * gain + 1;
  });
  check_fuses(1, [&](const Step& step) { return step(x.cumsum(1)) / step(x.sum(1, keepdims)); });
}

TEST_CASE("fusion: a scan takes in producers and consumers") {
  const Array x = uniform({mib});
  const Array y = uniform({mib}, 1);
  check_fuses(1, [&](const Step& step) { return step(step(x * y).cumsum()) * 0.5 + y; });
  const Array m = uniform({1024, 1024});
  for (const int axis : {0, 1}) {
    check_fuses(1, [&](const Step& step) { return step(step(m * m).cumsum(axis)) + m; });
  }
}

TEST_CASE("fusion: a scatter takes in the producers of its indices and values") {
  const Array x = uniform({1000, 64});
  const Array source = random_positions({32'768}, 1000);
  const Array target = random_positions({32'768}, 1000, 1);
  const Array weight = uniform({32'768, 1}, 2);
  check_fuses(2, [&](const Step& step) {
    return zeros_like(x).index_add(0, target, step(step(x[source]) * weight));
  });
  const Array samples = uniform({mib});
  check_fuses(2, [&](const Step& step) {
    const Array bins = step((samples * 1024).astype(int32));
    return zeros({1024}, float32).at(bins).add(step(samples * samples));
  });
}

TEST_CASE("fusion: a mask selection is a count and a copy") {
  const Array x = uniform({4 * mib});
  const Array y = uniform({4 * mib}, 1);
  check_fuses(2, [&](const Step& step) { return step(x * y)[step(x > 0.5)]; });
  check_fuses(1, [&](const Step& step) { return step(x * y).at(step(x > 0.5)).set(0); });
}

TEST_CASE("fusion: a selection that is summed is stored before it is widened") {
  const Array x = ones({4 * mib}, uint8).eval();
  const Cost cost = cost_of([&] { CHECK(holds(x[x > 0].sum(), {4 * mib})); });
  CHECK(cost.peak_bytes <= x.size() + scratch_allowance);
}

TEST_CASE("fusion: a small reduction of a large array has loops of its own") {
  const Array x = uniform({64, 20'000}), columns = random_positions({20'000}, 20'000);
  const auto is_apart = [](const Array& y) {
    return explain({y}).find("a kernel of its own") != std::string::npos;
  };
  CHECK(is_apart(x.sum(0).cumsum()));
  CHECK(is_apart(x.sum(0).max()));
  CHECK(is_apart(x.sum(0)[columns]));
  CHECK(is_apart(zeros({20'000}, float32).at(columns).add(x.sum(0))));
  CHECK_FALSE(is_apart(x.sum(0).sqrt()));
  CHECK_FALSE(is_apart(x.sum(0)[columns[slice(0, 10)]]));  // few of them are needed
  CHECK_FALSE(is_apart(x.reshape({-1, 8}).sum(1).max()));  // the sums would be large
}

TEST_CASE("fusion: insert keeps no copy of its operand") {
  const Array x = uniform({mib});
  const Array places = random_positions({1000}, mib);
  const Array values = uniform({1000}, 1);
  // The other kernels put the positions in order.
  check_fuses(6, [&](const Step& step) { return step(insert(step(x * x), places, values)) * 2; });
  check_fuses(1, [&](const Step& step) { return step(insert(step(x * x), 77, values)) * 2; });
}

TEST_CASE("explain tells the plan and runs none of it") {
  const Array x = uniform({300, 200});
  const Array simple = x.exp() + 1;
  const Array staged = (x.exp() - x.sum()).cumsum(0);
  std::string one;
  std::string several;
  const Cost cost = cost_of([&] {
    one = explain({simple});
    several = explain({staged});
  });
  CHECK(cost.kernels_run == 0);
  CHECK(one.find("kernel") != std::string::npos);
  CHECK(one.find("exp") != std::string::npos);
  CHECK(one.find("scan") == std::string::npos);
  CHECK(several.find("reduce") != std::string::npos);
  CHECK(several.find("scan") != std::string::npos);
  CHECK(explain({simple}) == one);
  CHECK(identical(simple, x.exp().eval() + 1));
  CHECK(explain({simple}) != one);
  CHECK_NOTHROW(static_cast<void>(explain({})));
}

TEST_CASE_FIXTURE(OnCpu, "a large graph is not cut at a product that broadcasts") {
  const Array points = uniform({1 << 17, 4});
  Array centres = points(slice(0, 8));
  for (int step = 0; step < 3; ++step) {
    const Array nearest = square(points(slice(), newaxis) - centres).sum(2).argmin(1);
    const Array members = (nearest == arange(8)(slice(), newaxis)).astype(float32);
    centres = matmul(members, points) / maximum(members.sum(1, keepdims), 1);
  }
  CHECK(cost_of([&] { centres.eval(); }).peak_bytes < 8 * points.size());
}

TEST_CASE("a stencil of stencils on a large array is one kernel") {
  const Array u = uniform({1100, 1100});
  constexpr Slice inner = slice(1, -1), before = slice({}, -2), after = slice(2, {});
  check_fuses(1, [&](const Step& step) {
    const Array curve = step(u(before, inner) + u(after, inner) + u(inner, before) +
                             u(inner, after) - 4 * u(inner, inner));
    const auto flux = [&](int axis, Slice rows, Slice columns) {
      const Array slope = diff(curve, 1, axis);
      return step(where(slope * diff(u(inner, inner), 1, axis) > 0, 0, slope)(rows, columns));
    };
    return diff(flux(0, slice(), inner), 1, 0) + diff(flux(1, inner, slice()), 1, 1);
  });
}

TEST_CASE("what a reader would take across its rows, or slowly, is stored first") {
  const Array x = uniform({600, 500}), y = uniform({600, 500}, 1);
  const Array columns = random_positions({500}, 500);
  const auto says = [](const Array& result, std::string_view reason) {
    return explain({result}).find(reason) != std::string::npos;
  };
  CHECK(says((x * y).take(columns, 1), "across its rows"));
  CHECK(says(x.transpose().cumsum(), "across its rows"));
  CHECK(says(sin(x).cumsum(1).exp().sin().cumsum(1), "fewer lanes or threads"));
  CHECK_FALSE(says((x * y).take(columns, 0), "across its rows"));
  CHECK_FALSE(says((x * y).cumsum(0), "across its rows"));
  CHECK_FALSE(says((x * y).transpose().sum(0), "across its rows"));
  CHECK_FALSE(says((x * y).take(columns(slice(0, 9)), 1), "across its rows"));
}

}  // namespace
}  // namespace weft::test
