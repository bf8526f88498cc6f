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
}

TEST_CASE_FIXTURE(OnCpu, "cuda: scans carry across runs, steps and tiles") {
  if (!has_gpus()) return;
  for (const int64_t length : {128, 129, 33 * 1024 + 1, 34 * 4096 - 1}) {
    CAPTURE(length);
    CHECK(same_as_cpu([](Array a) { return a.cumsum(); }, whole({length})));
  }
  CHECK(same_as_cpu([](Array a) { return a.cumsum(0); }, whole({4001, 33})));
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

TEST_CASE_FIXTURE(OnCpu, "cuda: the deterministic forms give the right values") {
  if (!has_gpus()) return;
  const Deterministic deterministic;
  CHECK(same_as_cpu([](Array a) { return a.cumsum(); }, whole({140'001})));
  for (const int64_t extent : {2, 700}) {
    CHECK(same_as_cpu([](Array t, Array i, Array v) { return t.at(i).add(v); }, whole({extent}),
                      random_positions({9001}, extent), whole({9001})));
  }
}

}  // namespace
}  // namespace weft::test
