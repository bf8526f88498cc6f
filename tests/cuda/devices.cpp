// Where arrays are, and how they get there and back.
#include <thread>

#include <dlpack/dlpack.h>

#include "tests/child_process.hpp"
#include "tests/cuda/host_driver.hpp"
#include "tests/cuda/needs_gpu.hpp"
#include "tests/engine/probes.hpp"
#include "tests/scratch_folder.hpp"

namespace weft::test {
namespace {

TEST_CASE("cuda: new arrays are on the default device, and borrowed ones on the CPU") {
  if (!has_gpus()) return;
  const ScratchFolder folder;
  const std::vector<float> host{1, 2};
  for (const Device device : {cpu, gpu}) {
    const ScopedDevice scope(device);
    save_npy(folder / "x.npy", counting(gpu) * 2);
    const Array loaded = load_npy(folder / "x.npy");
    CHECK(holds(loaded, {2, 4, 6}));
    for (const Array& x : {array(host), zeros({2}, int8), zeros({0}, int8), full({2}, 3, int8),
                           arange(2), linspace(0, 1, 2, float32), eye(2, bool_), loaded}) {
      const ScopedDevice inner(device == cpu ? gpu : cpu);
      CHECK(x.device() == device);
    }
    CHECK(borrow(host).device() == cpu);
  }
}

TEST_CASE("cuda: a result is on its operands' device, also if it needs none of their values") {
  if (!has_gpus()) return;
  const ScopedDevice scope(cpu);
  const Array x = counting(gpu), none = x(slice(0, 0));
  for (const Array& result : {x + 1, zeros_like(x), full({3}, x, float32), x.copy(), none,
                              none.sum(), x.astype(int8) < 300, x[x > 5], x.reshape({3, 1})}) {
    CHECK(result.device() == gpu);
  }
}

TEST_CASE("cuda: operands on different devices are an error at the call") {
  if (!has_gpus()) return;
  const ScopedDevice scope(cpu);
  const Array x = counting(gpu);
  CHECK_THROWS_WITH_AS(static_cast<void>(x + counting(cpu)),
                       "operands are on cuda:0 and on cpu: move one to the other with .to()",
                       DeviceError);
  CHECK_THROWS_AS(static_cast<void>(x * zeros({3}, float32)), DeviceError);
  CHECK_THROWS_AS(static_cast<void>(x[arange(2)]), DeviceError);
  CHECK_THROWS_AS(static_cast<void>(concatenate({x, counting(cpu)})), DeviceError);
}

TEST_CASE("cuda: every way of reading but span works") {
  if (!has_gpus()) return;
  const Array x = counting(gpu);
  CHECK(x[1].item<int>() == 2);
  CHECK(fmt::to_string(x) == "[1. 2. 3.]");
  CHECK(fmt::to_string(x.device()) == "cuda:0");
  std::vector<float> host(3);
  (x * 2).copy_to(host);
  CHECK(host == std::vector<float>{2, 4, 6});
  CHECK_THROWS_AS(static_cast<void>(x.span<float>()), DeviceError);
  const Array back = x.to(cpu);
  CHECK(back.span<float>()[2] == 3);
}

TEST_CASE("cuda: one eval may span devices, and one formula has a plan for each") {
  if (!has_gpus()) return;
  const Array a = counting(gpu) * 2, b = counting(cpu) * 2, c = counting(gpu) * 3;
  eval(a, b, c);
  CHECK(holds(a, {2, 4, 6}));
  CHECK(holds(b, {2, 4, 6}));
  CHECK(holds(c, {3, 6, 9}));
}

TEST_CASE("cuda: arrays pass between two GPUs") {
  if (!has_gpus(2)) return;
  const Array second = (counting(gpu) * 2).to(Device::cuda(1));
  CHECK_THROWS_AS(static_cast<void>(second + counting(gpu)), DeviceError);
  CHECK(holds(((second + 1) * 2).to(gpu), {6, 10, 14}));
}

TEST_CASE("cuda: a GPU that is not there is an error") {
  const ScopedDevice scope(Device::cuda(cuda_device_count()));
  CHECK_THROWS_AS(static_cast<void>(zeros({1}, float32)), DeviceError);
  CHECK_THROWS_AS(static_cast<void>(array({1, 2})), DeviceError);
  CHECK_THROWS_AS(static_cast<void>(Device::cuda(-1)), DeviceError);
}

TEST_CASE("cuda: the GPU survives a bad index and a lack of memory") {
  if (!has_gpus()) return;
  const ScopedDevice scope(gpu);
  const Array x = counting(gpu), bad = x[array({0, 7})], good = x[array({2, -3})];
  CHECK_THROWS_WITH_AS(eval(bad, good), doctest::Contains("index 7"), IndexError);
  CHECK_THROWS_AS(static_cast<void>((bad + 1).to(cpu)), IndexError);
  CHECK(holds(good, {3, 1}));
  CHECK_THROWS_AS(ones({int64_t{1} << 40}, float32).eval(), OutOfMemory);
  CHECK(holds(x * 2, {2, 4, 6}));
}

TEST_CASE("cuda: the GPU survives a call that is refused, and the work can be asked for again") {
  if (!has_gpus() || !is_simulated()) return;
  const Array x = ones({32, 32}, float32).to(gpu);
  for (const char* function : {"cuLaunchKernel", "cublasGemmStridedBatchedEx"}) {
    const Array y = matmul(x, x).sum();
    {
      const Refusal refusal(function);
      CHECK_THROWS_AS(y.eval(), DeviceError);
    }
    CHECK(holds(y, {32768}));
  }
}

TEST_CASE("cuda: an update in place that is refused midway is not run twice") {
  if (!has_gpus() || !is_simulated()) return;
  Array x = ones({32, 32}, float32).to(gpu);
  const Array y = x.copy().eval(), at = array({3, 3}).to(gpu);
  x = x.at(at).add(1);
  {
    const Refusal refusal("cublasGemmStridedBatchedEx");
    CHECK_THROWS_AS(eval(x, matmul(x, y)), DeviceError);
  }
  CHECK_THROWS_WITH_AS(x.eval(), doctest::Contains("lost in an update"), DeviceError);
  CHECK(holds(y.sum(), {1024}));
}

TEST_CASE("cuda: the GPU survives a host that cannot be waited for") {
  if (!has_gpus() || !is_simulated()) return;
  const Array x = counting(gpu);
  DLManagedTensor* const lent = to_dlpack(x);
  {
    const Refusal capturing("cuCtxSynchronize");
    lent->deleter(lent);
    CHECK_THROWS_AS((x * 2).eval(), DeviceError);
  }
  CHECK(holds(x * 2, {2, 4, 6}));
}

TEST_CASE("cuda: a large array goes there and back whole") {
  if (!has_gpus()) return;
  const ScopedDevice scope(cpu);
  const Array x = arange(3'300'001).eval();
  const Calls staged("cuMemcpyHtoDAsync_v2");
  const Array first = x.to(gpu), second = (-x).to(gpu);
  staged.check(8);
  CHECK(identical(first.to(cpu), x));
  CHECK(identical(second.to(cpu), -x));
}

TEST_CASE("cuda: an update reuses the memory of an array that has no other handle") {
  if (!has_gpus()) return;
  const ScopedDevice scope(gpu);
  Array x = ones({100'000}, float32).eval();
  const Array at = array({5, 5, 9});
  x = x.at(at).add(2);
  CHECK(cost_of([&] { x.eval(); }).peak_bytes < 16 * kib);
  CHECK(holds(x[at], {5, 5, 3}));
}

TEST_CASE("cuda: a compiled function runs where its arguments are") {
  if (!has_gpus()) return;
  const auto twice = compile([](const Array& x, const Array& i) { return x[i].cumsum() * 2; });
  for (const Device device : {cpu, gpu, cpu}) {
    const Array result = twice(counting(device), array({2, 0}).to(device));
    CHECK(result.device() == device);
    CHECK(holds(result, {6, 8}));
  }
  CHECK_THROWS_AS(twice(counting(gpu), array({3, 0}).to(gpu)).eval(), IndexError);
  const Arrays both = compile([](const Array& x, const Array& y) { return Arrays{x * 2, y * 2}; })(
      counting(cpu), counting(gpu));
  CHECK(both[0].device() == cpu);
  CHECK(both[1].device() == gpu);
  CHECK(identical(both[0], both[1].to(cpu)));
}

TEST_CASE("cuda: threads share a GPU") {
  if (!has_gpus()) return;
  const Array x = counting(gpu);
  std::vector<std::jthread> threads;
  for (int k = 0; k < 4; ++k) {
    threads.emplace_back([&x, k] {
      for (int round = 0; round < 20; ++round) CHECK(holds(x * k, {1.0 * k, 2.0 * k, 3.0 * k}));
    });
  }
}

TEST_CASE("cuda: the host's context stays current") {
  if (!has_gpus()) return;
  void *own = nullptr, *current = nullptr;
  call_driver("cuCtxGetCurrent", &current);
  CHECK(current == nullptr);
  call_driver("cuCtxCreate_v2", &own, 0, 0);
  CHECK(holds(counting(gpu) * 2, {2, 4, 6}));
  call_driver("cuCtxPopCurrent_v2", &current);
  CHECK(current == own);
  call_driver("cuCtxDestroy_v2", own);
}

TEST_CASE("cuda: a forked child is refused the GPU, and keeps the CPU") {
  if (!has_gpus()) return;
  Array x = counting(gpu);
  CHECK(holds_in_child([&] {
    const ScopedDevice scope(cpu);
    try {
      (x * 2).eval();
      return false;
    } catch (const DeviceError&) {
      x = counting(cpu) * 2;
      return static_cast<bool>(holds(x, {2, 4, 6}));
    }
  }));
}

}  // namespace
}  // namespace weft::test
