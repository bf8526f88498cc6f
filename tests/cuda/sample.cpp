// Every kind of kernel, at sizes that choose each of its strategies, and every dtype: the GPU must
// give the CPU's bits. The inputs are small whole numbers, whose sums are exact in any order.
#include "tests/cuda/needs_gpu.hpp"
#include "tests/engine/dtypes.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

Array small(const Shape& shape, DType dtype = float32, int seed = 0) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return array_of(whole_numbers(count, 0, 7, seed), shape, dtype);
}

/// The default device stays the CPU, so numbers and iotas have to follow the inputs.
template <class Function, class... Inputs>
Verdict agrees(Function function, const Inputs&... inputs) {
  const Array expected = function(inputs...);
  const Array result = function(inputs.to(Device::cuda())...);
  if (result.device() != Device::cuda()) return {"the result is not on the GPU"};
  return identical(result.to(Device::cpu()), expected);
}

TEST_CASE_FIXTURE(OnCpu, "cuda: maps") {
  if (!has_gpus()) return;
  const Array x = small({10'003}), square = small({131, 150});
  CHECK(agrees([](Array a, Array b) { return 2.5 * a + b / 3; }, x, small({10'003}, float32, 1)));
  CHECK(agrees([](Array a) { return a(slice(1, {})) - a(slice({}, -1)); }, x));
  CHECK(agrees([](Array a) { return a.transpose() * 2; }, square));
  CHECK(agrees([](Array a) { return a(slice({}, {}, -2)) + a[0]; }, square));
  CHECK(agrees([](Array a) { return roll(a, 3, 1) + pad(a, {{1, 0}, {0, 0}})(slice(1, {})); },
               square));
  CHECK(agrees([](Array a, Array i) { return a[i]; }, square, random_positions({77}, 131)));
  CHECK(agrees([](Array a) { return tril(a).at(slice(), 2).set(-1); }, square));
}

TEST_CASE_FIXTURE(OnCpu, "cuda: reductions and rows") {
  if (!has_gpus()) return;
  for (const Shape& shape : {Shape{700, 7}, Shape{70, 100}, Shape{9, 3000}, Shape{2, 70'001}}) {
    CAPTURE(fmt::to_string(shape));
    const Array x = small(shape);
    CHECK(agrees([](Array a) { return (a * a).sum(1) + 1; }, x));
    CHECK(agrees([](Array a) { return a.argmax(1); }, x));
    CHECK(agrees([](Array a) { return (a - a.max(1, keepdims)) / a.sum(1, keepdims); }, x));
  }
  for (const Shape& shape : {Shape{20, 1000}, Shape{3000, 40}})
    CHECK(agrees([](Array a) { return (a * a).sum(0); }, small(shape)));
  CHECK(agrees([](Array a) { return a.sum(); }, small({150'001})));
  CHECK(
      agrees([](Array a, Array b) { return (a(slice(), newaxis) - b).square().sum(-1).argmin(1); },
             small({300, 9}), small({20, 9}, float32, 1)));
}

TEST_CASE_FIXTURE(OnCpu, "cuda: scans") {
  if (!has_gpus()) return;
  for (const Shape& shape : {Shape{700, 7}, Shape{70, 100}, Shape{9, 3000}, Shape{2, 70'001}})
    CHECK(agrees([](Array a) { return (a * a).cumsum(1) * 0.5 + a; }, small(shape)));
  for (const Shape& shape : {Shape{20, 1000}, Shape{3000, 40}})
    CHECK(agrees([](Array a) { return a.cumsum(0); }, small(shape)));
  CHECK(agrees([](Array a) { return a.cumsum(); }, small({150'001}, int32)));
  CHECK(agrees([](Array a) { return cummax(a); }, random_positions({50'001}, 1 << 30)));
}

TEST_CASE_FIXTURE(OnCpu, "cuda: scatters") {
  if (!has_gpus()) return;
  const Array values = small({40'001});
  for (const int64_t extent : {13, 30'000}) {
    CAPTURE(extent);
    const Array target = small({extent}), at = random_positions({40'001}, extent);
    CHECK(agrees([](Array t, Array i, Array v) { return t.at(i).add(v * v); }, target, at, values));
    CHECK(agrees([](Array t, Array i, Array v) { return t.at(i).set(v); }, target, at, values));
    CHECK(agrees([](Array t, Array i, Array v) { return t.at(i).max(v); }, target, at, values));
  }
  CHECK(agrees([](Array t, Array i, Array j) { return zeros_like(t).index_add(0, i, t[j]); },
               small({200, 24}), random_positions({900}, 200), random_positions({900}, 200, 1)));
}

TEST_CASE_FIXTURE(OnCpu, "cuda: selection, sorting and searching") {
  if (!has_gpus()) return;
  for (const int64_t count : {100, 50'001}) {
    CAPTURE(count);
    const Array x = small({count});
    CHECK(agrees([](Array a) { return (a * a)[a > 3]; }, x));
    CHECK(agrees([](Array a) { return a.argsort(); }, x));
  }
  CHECK(agrees([](Array a) { return a.sort(); }, uniform({7, 300})));
  CHECK(agrees([](Array a, Array b) { return searchsorted(a.sort(), b); }, uniform({500}),
               uniform({300}, 1)));
  CHECK(agrees([](Array a, Array i) { return insert(a, i, -1); }, small({5000}),
               random_positions({40}, 5000)));
  CHECK(agrees([](Array a) { return repeat(a, a); }, small({500}, int32)));
}

TEST_CASE_FIXTURE(OnCpu, "cuda: every dtype") {
  if (!has_gpus()) return;
  const Array at = random_positions({201}, 201);
  for (const DType dtype : all_dtypes) {
    CAPTURE(fmt::to_string(dtype));
    const Array x = small({201}, dtype);
    CHECK(agrees([](Array a) { return cummax(a * a + a.max()); }, x));
    CHECK(agrees([](Array a, Array i) { return a.at(i).add(a); }, x, at));
  }
}

TEST_CASE_FIXTURE(OnCpu, "cuda: math functions are close to the CPU's") {
  if (!has_gpus()) return;
  const auto mix = [](const Array& x) { return exp(x) + log(x + 1) + sin(x) + tanh(x) + erf(x); };
  for (const DType dtype : {float32, float64}) {
    const Array x = uniform({1000}, 0, dtype) + 0.5;
    CHECK(holds(mix(x.to(Device::cuda())), mix(x).to_vector<double>(),
                dtype == float32 ? 1e-6 : 2e-15));
  }
}

TEST_CASE_FIXTURE(OnCpu, "cuda: set_deterministic makes scans and scatters repeat their bits") {
  if (!has_gpus()) return;
  const Array x = uniform({60'001}), at = random_positions({60'001}, 50);
  const auto scan = [&](Device device) { return x.to(device).cumsum(); };
  const auto scatter = [&](Device device) {
    return zeros({50}, float32).to(device).at(at.to(device)).add(x.to(device));
  };
  set_deterministic(true);
  for (const auto& compute : std::vector<std::function<Array(Device)>>{scan, scatter}) {
    const Array first = compute(Device::cuda()).eval();
    CHECK(holds(first, compute(Device::cpu()).to_vector<double>(), 1e-5));
    for (int run = 0; run < 3; ++run) CHECK(identical(compute(Device::cuda()), first));
  }
  set_deterministic(false);
}

}  // namespace
}  // namespace weft::test
