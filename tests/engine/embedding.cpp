// The host's executor and tensors, and the plan as a picture.
#include <stdexcept>
#include <thread>

#include <dlpack/dlpack.h>

#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

using Run = std::function<void(int64_t)>;

struct WithExecutor : OnCpu {
  WithExecutor() : expected(compute()) {}
  ~WithExecutor() { set_executor({}); }

  Arrays compute() const {
    const Arrays results{x.exp(),  x.sum(),    x.cumsum(),
                         x.sort(), x[x > 0.5], zeros({mib}, float32).at(positions).add(x)};
    eval(results);
    return results;
  }

  void check() const {
    const Arrays results = compute();
    for (std::size_t k = 0; k < results.size(); ++k) CHECK(identical(results[k], expected[k]));
  }

  const ScopedThreads threads{3};
  const Array x = uniform({mib}), positions = random_positions({mib}, mib);
  const Arrays expected;
};

TEST_CASE_FIXTURE(WithExecutor, "kernels run on the host's threads, until it takes them back") {
  int calls = 0;
  set_executor([&](int64_t tasks, const Run& run) {
    ++calls;
    CHECK((tasks >= 2 && tasks <= 3));
    std::vector<std::jthread> host;
    for (int64_t k = 0; k < tasks; ++k) host.emplace_back(run, k);
  });
  check();
  CHECK(calls >= 6);
  set_executor({});
  calls = 0;
  check();
  CHECK(calls == 0);
}

TEST_CASE_FIXTURE(WithExecutor, "an executor may run tasks one by one, in any order") {
  set_executor([](int64_t tasks, const Run& run) {
    while (tasks-- > 0) run(tasks);
  });
  check();
}

TEST_CASE_FIXTURE(WithExecutor, "results are right when the executor fails, or is late") {
  Run late;
  set_executor([&](int64_t, const Run& run) {
    late = run;
    throw std::runtime_error("the queue is full");
  });
  check();
  late(0);
}

struct HostTensor {
  HostTensor() {
    managed.dl_tensor = {values, {kDLCPU, 0}, 1, {kDLInt, 32, 1}, &extent, nullptr, sizeof(int)};
    managed.manager_ctx = this;
    managed.deleter = [](DLManagedTensor* self) {
      ++static_cast<HostTensor*>(self->manager_ctx)->deletions;
    };
  }

  int values[4] = {1, 2, 3, 4};
  int64_t extent = 3;
  DLManagedTensor managed{};
  int deletions = 0;
};

TEST_CASE_FIXTURE(HostTensor, "a tensor is deleted once, after its last use") {
  const Array doubled = from_dlpack(&managed) * 2;
  CHECK(deletions == 0);
  CHECK(holds(doubled.eval(), {4, 6, 8}));
  CHECK(deletions == 1);
}

TEST_CASE_FIXTURE(HostTensor, "a tensor that is refused stays the caller's") {
  const auto import = [&] { return from_dlpack(&managed); };
  DLTensor& tensor = managed.dl_tensor;
  SUBCASE("on a GPU that is not there") {
    tensor.device = {kDLCUDA, cuda_device_count()};
    CHECK_THROWS_AS(import(), DeviceError);
  }
  SUBCASE("of vectors") {
    tensor.dtype.lanes = 4;
    CHECK_THROWS_AS(import(), DTypeError);
  }
  SUBCASE("with a negative extent") {
    extent = -1;
    CHECK_THROWS_AS(import(), ShapeError);
  }
  SUBCASE("with no data") {
    tensor.data = nullptr;
    CHECK_THROWS_AS(import(), ValueError);
  }
  CHECK_THROWS_AS(std::ignore = from_dlpack(nullptr), ValueError);
  CHECK(deletions == 0);
}

TEST_CASE_FIXTURE(OnCpu, "an exported array's memory is not reused, and every dtype comes back") {
  for (const DType dtype : {bool_, bfloat16, float32}) {
    Array x = array({1, 0, 1}, dtype).copy();
    DLManagedTensor* tensor = to_dlpack(x);
    x = x.at(array({0})).set(0);
    x.eval();
    CHECK(identical(from_dlpack(tensor), array({1, 0, 1}, dtype)));
  }
}

TEST_CASE("to_dot has a cluster for each kernel, and an arrow between them") {
  const Array x = uniform({100});
  const Array y = x.exp().sort().cumsum();
  std::string dot;
  CHECK(cost_of([&] { dot = to_dot({y}); }).kernels_run == 0);
  CHECK(dot.starts_with("digraph"));
  for (const char* part : {"cluster_0", "kernel 0: map", "kernel 1: sort", "kernel 2: scan",
                           "input\\nfloat32[100]", "n0 -> k0n1", "k0n1 -> k1n2", "k1n2 -> k2n3"}) {
    CAPTURE(dot);
    CHECK(dot.find(part) != std::string::npos);
  }
  CHECK(to_dot({x}).find("cluster") == std::string::npos);
}

}  // namespace
}  // namespace weft::test
