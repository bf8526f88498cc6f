// The ways in which a kernel is shared out among a GPU's threads, at the sizes where they meet.
#include "tests/cuda/needs_gpu.hpp"
#include "tests/engine/deterministic.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

Array whole(const Shape& shape, DType dtype = float32) {
  return random_positions(shape, 7).astype(dtype).eval();
}

template <class Function, class... Inputs>
Verdict same_as_cpu(Function function, const Inputs&... inputs) {
  return identical(function(inputs.to(Device::cuda())...).to(Device::cpu()), function(inputs...));
}

TEST_CASE_FIXTURE(OnCpu, "cuda: a map reads an array at several offsets") {
  if (!has_gpus()) return;
  const auto smooth = [](Array a) {
    return a(slice(1, {}), slice({}, -1)) + a(slice({}, -1), slice(1, {}));
  };
  CHECK(same_as_cpu(smooth, uniform({19, 300})));
}

TEST_CASE("cuda: a gather may write over its own positions") {
  if (!has_gpus()) return;
  const ScopedDevice scope(Device::cuda());
  for (const int length : {1, 5}) {
    const Array x = uniform({length}, 0, float64) + 1;
    const auto sorted = [](const Array& y) { return y.sort(); };
    CHECK(identical(jvp(sorted, x, x).second, x.sort()));
  }
}

TEST_CASE_FIXTURE(OnCpu, "cuda: a row that stays in registers") {
  if (!has_gpus()) return;
  const auto normalise = [](Array a, Array gain) {
    const Array centred = a - a.max(1, keepdims);
    return centred / sqrt((centred * centred).mean(1, keepdims)) * gain;
  };
  for (const int64_t length : {32, 1024, 4096})
    CHECK(same_as_cpu(normalise, whole({21, length}), uniform({length}, 1)));
}

TEST_CASE_FIXTURE(OnCpu, "cuda: a fold that many threads need is stored first") {
  if (!has_gpus()) return;
  const Array x = whole({150, 40});
  CHECK(same_as_cpu([](Array a) { return a - a.sum(0); }, x));
  CHECK(same_as_cpu([](Array a) { return (a - a.max()).cumsum(1); }, x));
  CHECK(same_as_cpu([](Array a) { return (a.cumsum(1).cumsum(1) - 900).abs().argmin(1); }, x));
  const auto many_scans = [](Array a) {
    return a.cumsum(1) - (a * a).cumsum(1) + (a + 1).cumsum(1);
  };
  CHECK(same_as_cpu(many_scans, whole({5, 40}, float64)));
  const auto many_outputs = [](const Array& a) {
    Arrays all{a.cumsum(1)};
    for (int k = 0; k < 7; ++k) all.push_back(all[0] * k + a);
    eval(all);
    return stack(all);
  };
  CHECK(same_as_cpu(many_outputs, whole({5, 400}, float64)));
  const auto wrapping = [](Array a) {
    const ScopedDevice scope(a.device());
    return searchsorted(a, arange(64) + (INT64_MAX - 4));
  };
  CHECK(same_as_cpu(wrapping, array<int64_t>({INT64_MIN + 20, 0, INT64_MAX - 1})));
}

TEST_CASE_FIXTURE(OnCpu, "cuda: scans carry across runs, steps and tiles") {
  if (!has_gpus()) return;
  for (const int64_t length : {128, 129, 33 * 1024 + 1, 34 * 4096 - 1}) {
    CAPTURE(length);
    CHECK(same_as_cpu([](Array a) { return a.cumsum(); }, whole({length})));
  }
  CHECK(same_as_cpu([](Array a) { return a.cumsum(0); }, whole({4001, 33})));
}

TEST_CASE_FIXTURE(OnCpu, "cuda: a float scan is repeatable, never falls, and stays put at a 0") {
  if (!has_gpus()) return;
  for (const auto& [shape, axis] : std::vector<std::pair<Shape, int>>{
           {{150'001}, 0}, {{9, 9001}, 1}, {{300, 100}, 1}, {{3001, 40}, 0}, {{50'000, 3}, 0}}) {
    CAPTURE(shape);
    const Array x = where(uniform(shape) > 0.5, exp(uniform(shape, 1) * 9), 0).eval();
    const auto scan = [&] { return x.to(Device::cuda()).cumsum(axis).to(Device::cpu()); };
    const Array sums = moveaxis(scan(), axis, 0);
    const Array rise = sums(slice(1, {})) - sums(slice({}, -1));
    CHECK(where(moveaxis(x, axis, 0)(slice(1, {})) == 0, rise == 0, rise >= 0).all().item<bool>());
    CHECK(identical(moveaxis(scan(), axis, 0), sums));
  }
}

TEST_CASE_FIXTURE(OnCpu, "cuda: sorts are stable, in short rows and in long ones") {
  if (!has_gpus()) return;
  for (const Shape& shape : {Shape{70, 33}, Shape{3, 2048}, Shape{2, 2049}, Shape{13'001}}) {
    CAPTURE(shape);
    const Array x =
        where(uniform(shape) > 0.9, NAN, (whole(shape) - 3) * sign(uniform(shape, 1) - 0.5));
    CHECK(same_as_cpu([](Array a) { return a.argsort(); }, x.eval()));
    CHECK(same_as_cpu([](Array a) { return a.sort(); },
                      (uniform(shape, 2) * 1e4 - 5e3).astype(int16).eval()));
  }
}

TEST_CASE_FIXTURE(OnCpu, "cuda: a scatter-add keeps subnormals") {
  if (!has_gpus()) return;
  const auto add = [](Array t, Array i, Array v) { return t.at(i).add(v); };
  const auto tiny = [](const Shape& shape) { return (whole(shape) * 0x1p-149f).eval(); };
  CHECK(same_as_cpu(add, tiny({90}), random_positions({500}, 90), tiny({500})));
  CHECK(same_as_cpu(add, tiny({90}), random_positions({70'001}, 90), tiny({70'001})));
  CHECK(same_as_cpu(add, tiny({9, 16}), random_positions({50}, 9), tiny({50, 16})));
}

TEST_CASE_FIXTURE(OnCpu, "cuda: rows are scattered whole") {
  if (!has_gpus()) return;
  const Array target = whole({40, 21}), at = random_positions({300}, 40), rows = whole({300, 21});
  CHECK(same_as_cpu([](Array t, Array i, Array v) { return t.at(i).set(v); }, target, at, rows));
  const Deterministic deterministic;
  CHECK(same_as_cpu([](Array t, Array i, Array v) { return t.at(i).add(v); }, target, at, rows));
}

TEST_CASE_FIXTURE(OnCpu, "cuda: powers and logarithms are exact where they can be") {
  if (!has_gpus()) return;
  for (const DType dtype : {float32, float64}) {
    const ScopedDevice scope(Device::cuda());
    const Array n = array({0, 3, 11, 7, -4}).astype(dtype).eval();
    const Array bases = array({5, 7, 2, -3, 2}).astype(dtype).eval();
    CHECK(holds(pow(bases, n), {1, 343, 2048, -2187, 0.0625}));
    CHECK(identical(log2(array({1.0, 8.0, 2048.0, 128.0, 0.0625}).astype(dtype)), n));
    CHECK(holds(log10(array({1e3, 1e7, 1e-4}).astype(dtype)), {3, 7, -4}));
  }
}

TEST_CASE_FIXTURE(OnCpu, "cuda: a product of 16-bit floats is summed in float32") {
  if (!has_gpus()) return;
  const auto product = [](const Array& a, const Array& b) { return matmul(a, b.transpose()); };
  const auto slope = [&](const Array& a, const Array& b) {
    return grad([&](const Array& x) { return product(x, b).sum(); })(a);
  };
  for (const DType dtype : {float16, bfloat16}) {
    const Array a = whole({20, 700}, dtype), b = whole({9, 700}, dtype);
    CHECK(same_as_cpu(product, a, b));
    CHECK(same_as_cpu(slope, a, b));
    const Array on_gpu = a.to(Device::cuda());
    CHECK(cost_of([&] { product(on_gpu, on_gpu).eval(); }).peak_bytes < 8 * kib);
  }
}

TEST_CASE_FIXTURE(OnCpu, "cuda: scatters through each kind of update") {
  if (!has_gpus()) return;
  const auto add = [](Array t, Array i, Array v) { return t.at(i).add(v); };
  for (const DType dtype : {float32, int8}) {
    CHECK(same_as_cpu(add, whole({101}, dtype), random_positions({70'001}, 101),
                      whole({70'001}, dtype)));
  }
  const Array few = random_positions({300}, 50) * 1000;
  CHECK(same_as_cpu([](Array t, Array i, Array v) { return t.at(i).set(v); }, whole({50'000}),
                    few.eval(), uniform({300})));
  CHECK(same_as_cpu([](Array t, Array i, Array v) { return t.at(i).min(v); },
                    uniform({51}, 0, float16), random_positions({300}, 51),
                    uniform({300}, 1, float16)));
}

TEST_CASE_FIXTURE(OnCpu, "cuda: the deterministic scatter gives the right values") {
  if (!has_gpus()) return;
  const Deterministic deterministic;
  for (const int64_t extent : {2, 700}) {
    CHECK(same_as_cpu([](Array t, Array i, Array v) { return t.at(i).add(v); }, whole({extent}),
                      random_positions({9001}, extent), whole({9001})));
  }
}

}  // namespace
}  // namespace weft::test
