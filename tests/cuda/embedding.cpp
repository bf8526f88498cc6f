// The host application's memory and streams on a GPU.
#include <memory>
#include <span>

#include <dlpack/dlpack.h>

#include "tests/cuda/host_driver.hpp"
#include "tests/cuda/needs_gpu.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

using Floats = std::vector<float>;

/// An application with a stream and six floats of its own on the first GPU.
class Host {
 public:
  static constexpr std::size_t count = 6, bytes = count * sizeof(float);

  Host() {
    call_driver("cuDevicePrimaryCtxRetain", &context_, 0);
    call("cuStreamCreate", &stream, 1);
    call("cuMemAlloc_v2", &memory, bytes);
  }
  ~Host() {
    call("cuCtxSynchronize");
    call("cuMemFree_v2", memory);
    call("cuStreamDestroy_v2", stream);
  }
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  /// Queues a copy, and does not wait.
  void put(const Floats& values) {
    staged_ = values;
    call("cuMemcpyHtoDAsync_v2", memory, staged_.data(), bytes, stream);
  }

  /// Queues a copy of what is at `source`, and does not wait.
  void fetch(const void* source) { call("cuMemcpyDtoDAsync_v2", memory, source, bytes, stream); }

  Floats get() {
    Floats values(count);
    call("cuMemcpyDtoHAsync_v2", values.data(), memory, bytes, stream);
    call("cuStreamSynchronize", stream);
    return values;
  }

  std::span<float> span() const { return {memory, count}; }

  void* stream = nullptr;
  float* memory = nullptr;

 private:
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) {
    void* popped = nullptr;
    call_driver("cuCtxPushCurrent_v2", context_);
    call_driver(name, arguments...);
    call_driver("cuCtxPopCurrent_v2", &popped);
  }

  void* context_ = nullptr;
  Floats staged_;
};

TEST_CASE("cuda: borrowed memory is read where it lies, after the host's work on it") {
  if (!has_gpus()) return;
  Host host;
  host.put({1, 2, 3, 4, 5, 6});
  Array x, view;
  CHECK(cost_of([&] {
          x = borrow(gpu, host.memory + 1, {5});
          view = borrow(gpu, static_cast<void*>(host.memory + 5), {2, 3}, float32, {-1, -2});
        }).peak_bytes == 0);
  CHECK(x.device() == gpu);
  CHECK(holds(x * 2, {4, 6, 8, 10, 12}));
  CHECK(holds(view, {6, 4, 2, 5, 3, 1}));
  CHECK(holds(std::move(x) * 2, {4, 6, 8, 10, 12}));
  CHECK(host.get() == Floats{1, 2, 3, 4, 5, 6});
  CHECK(borrow(gpu, host.memory, {0}).device() == gpu);
}

TEST_CASE("cuda: memory that a GPU cannot reach is refused") {
  if (!has_gpus()) return;
  const Host host;
  Floats on_host(6);
  CHECK_THROWS_AS(static_cast<void>(borrow(gpu, host.memory, {int64_t{1} << 40})), DeviceError);
  CHECK_THROWS_AS(static_cast<void>(borrow(Device::cuda(64), host.memory, {6})), DeviceError);
  if (!is_simulated()) return;  // some machines let a GPU reach all of the host's memory
  CHECK_THROWS_WITH_AS(static_cast<void>(borrow(gpu, on_host.data(), {6})),
                       doctest::Contains("borrow: cuda:0 cannot reach the 24 bytes"), DeviceError);
  CHECK_THROWS_AS(static_cast<void>(borrow(Device::cuda(1), host.memory, {6})), DeviceError);
  CHECK_THROWS_AS(borrow(gpu, host.memory, {6}).copy_to(gpu, on_host), DeviceError);
}

TEST_CASE("cuda: an owner is released only when the kernels have read its memory") {
  if (!has_gpus()) return;
  Host host;
  host.put({1, 2, 3, 4, 5, 6});
  auto owner = std::shared_ptr<const void>(&host, [](Host* self) {
    self->put(Floats(6));
    self->get();
  });
  const auto twice = compile([](const Array& x) { return x * 2; });
  const Array result = twice(borrow(gpu, host.memory, {6}, {}, std::move(owner)));
  CHECK(host.get() == Floats(6));
  CHECK(holds(result, {2, 4, 6, 8, 10, 12}));
}

TEST_CASE("cuda: copy_to computes into the host's memory, which the expression may borrow") {
  if (!has_gpus()) return;
  Host host;
  const Array on_cpu = array({1.f, 2.f, 3.f, 4.f, 5.f, 6.f}).to(cpu), x = on_cpu.to(gpu);
  host.put(Floats(6));
  CHECK(cost_of([&] { (x * 2).copy_to(gpu, host.span()); }).peak_bytes == 0);
  CHECK(host.get() == Floats{2, 4, 6, 8, 10, 12});
  borrow(gpu, host.memory, {6}).flip().copy_to(gpu, host.span());
  CHECK(host.get() == Floats{12, 10, 8, 6, 4, 2});
  borrow(gpu, host.memory, {5}).copy_to(gpu, host.span().subspan(1));
  CHECK(host.get() == Floats{12, 12, 10, 8, 6, 4});
  for (const Array& source : {on_cpu, x}) {
    host.put(Floats(6));
    source.copy_to(gpu, host.span());
    CHECK(host.get() == Floats{1, 2, 3, 4, 5, 6});
  }
}

TEST_CASE("cuda: a tensor comes in through DLPack, and is deleted after its last use") {
  if (!has_gpus()) return;
  Host host;
  host.put({1, 2, 3, 4, 5, 6});
  int64_t extent = 3, stride = 2;
  int deletions = 0;
  DLManagedTensor tensor{
      {host.memory, {kDLCUDA, 0}, 1, {kDLFloat, 32, 1}, &extent, &stride, sizeof(float)},
      &deletions,
      [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  const Array doubled = from_dlpack(&tensor) * 2;
  CHECK(doubled.device() == gpu);
  CHECK(deletions == 0);
  CHECK(holds(doubled, {4, 8, 12}));
  CHECK(deletions == 1);
  tensor.dl_tensor.device = {kDLOpenCL, 0};
  CHECK_THROWS_AS(static_cast<void>(from_dlpack(&tensor)), DeviceError);
}

TEST_CASE("cuda: an exported tensor is ready on any stream, and outlasts the receiver's work") {
  if (!has_gpus()) return;
  Host host;
  DLManagedTensor* tensor = to_dlpack(array({1.f, 2.f, 3.f, 4.f, 5.f, 6.f}).to(gpu) * 2);
  CHECK(tensor->dl_tensor.device.device_type == kDLCUDA);
  CHECK(tensor->dl_tensor.device.device_id == 0);
  host.fetch(tensor->dl_tensor.data);
  tensor->deleter(tensor);
  release_memory();
  CHECK(host.get() == Floats{2, 4, 6, 8, 10, 12});

  const Array none = from_dlpack(to_dlpack(array({1.f}).to(gpu)(slice(0, 0))));
  CHECK(none.device() == gpu);
  CHECK(none.shape() == Shape{0});
}

struct SharingHost : Host {
  ~SharingHost() { set_cuda_stream(gpu, nullptr); }
};

TEST_CASE("cuda: on the host's stream, each one's work follows the other's with no wait") {
  if (!has_gpus()) return;
  SharingHost host;
  const auto add = compile([](const Array& x, const Array& y) { return x + y; });
  const Array ones = full({6}, 1, float32).to(gpu).copy();
  const Array twos = add(ones, ones);  // still queued on the stream that is being left

  const Calls waits("cuStreamSynchronize"), long_waits("cuCtxSynchronize");
  set_cuda_stream(gpu, host.stream);
  host.put({1, 2, 3, 4, 5, 6});
  const Array sum = add(borrow(gpu, host.memory, {6}), twos);
  waits.check(0), long_waits.check(0);
  host.get();  // the host may now take Weft's kernel to have run
  host.put(Floats(6));
  CHECK(host.get() == Floats(6));
  CHECK(holds(sum, {3, 4, 5, 6, 7, 8}));

  const Array square = array_of(Values(1024, 1), {32, 32}, float32).to(gpu);
  CHECK(holds(matmul(square + square, square), Values(1024, 64)));
}

TEST_CASE("cuda: a stream that cannot serve is refused") {
  CHECK_THROWS_AS(set_cuda_stream(cpu, nullptr), DeviceError);
  CHECK_THROWS_AS(set_cuda_stream(Device::cuda(cuda_device_count()), nullptr), DeviceError);
  if (!has_gpus()) return;
  void* const per_thread = reinterpret_cast<void*>(2);
  CHECK_THROWS_AS(set_cuda_stream(gpu, per_thread), ValueError);
  if (cuda_device_count() < 2) return;
  const Host host;
  CHECK_THROWS_WITH_AS(set_cuda_stream(Device::cuda(1), host.stream),
                       doctest::Contains("primary context of cuda:1"), DeviceError);
}

}  // namespace
}  // namespace weft::test
