// Shows that the simulator catches faulty kernels, and tries the CUDA runtime on machines that are
// not as they should be. Each case is a process of its own, since a fault ends a GPU's use.
#include <dlfcn.h>
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

#include <weft/error.hpp>

#include "runtime/cuda/nvrtc.hpp"
#include "runtime/memory/buffer.hpp"
#include "tests/child_process.hpp"

// The linker sends the runtime's calls here, so that a test can hide a library from it.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" void* __real_dlopen(const char* file, int mode);
extern "C" void* __wrap_dlopen(const char* file, int mode) {
  const char* const hidden = std::getenv("WEFT_TEST_HIDDEN");
  const bool is_hidden =
      hidden != nullptr && std::string_view(file).find(hidden) != std::string_view::npos;
  return __real_dlopen(is_hidden ? "/dev/null/absent.so" : file, mode);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace weft::test {
namespace {

namespace cuda = runtime::cuda;
using Numbers = std::vector<int>;

Numbers counting(int count) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// Runs `body` in blocks of 64 threads, where `x` is the numbers, and gives what they become.
Numbers run(const std::string& body, Numbers numbers, unsigned blocks) {
  cuda::Gpu& gpu = cuda::gpu(0);
  const std::string source =
      "struct Arguments { int* x; };\n"
      "extern \"C\" __global__ void __launch_bounds__(64) test(Arguments a) {\n"
      "  int* x = a.x;\n"
      "  const int t = threadIdx.x, i = blockIdx.x * 64 + t;\n" +
      body + "}\n";
  const auto module = gpu.load(cuda::compile(source, gpu.properties()).image);
  const runtime::Buffer buffer(numbers.size() * sizeof(int), 0);
  gpu.upload(buffer.data(), numbers.data(), buffer.bytes());
  const std::uint64_t address = reinterpret_cast<std::uintptr_t>(buffer.data());
  const cuda::Command launch =
      cuda::Launch{module->function("test", 64), blocks, 64, {&address, 1}};
  gpu.queue({&launch, 1});
  read(buffer, numbers.data());
  return numbers;
}

bool raises(const std::function<void()>& action, const std::string& words) {
  try {
    action();
  } catch (const DeviceError& error) {
    return std::string(error.what()).find(words) != std::string::npos;
  }
  return false;
}

bool faults(const std::string& body, int count, const std::string& error) {
  return holds_in_child([&] {
    return raises([&] { run(body, counting(count), 1); }, error) &&
           raises([] { runtime::Buffer(4, 0); }, "no longer");
  });
}

TEST_CASE("a removed barrier gives a wrong result") {
  const auto reverses = [](const std::string& barrier) {
    const Numbers result = run("__shared__ int s[64]; s[t] = x[i];" + barrier + "x[i] = s[63 - t];",
                               counting(640), 10);
    return std::ranges::all_of(counting(640), [&](int i) { return result[i] == (i ^ 63); });
  };
  CHECK(holds_in_child([&] { return reverses("__syncthreads();"); }));
  CHECK(holds_in_child([&] { return !reverses(""); }));
  CHECK(holds_in_child([&] { return !reverses("__syncwarp();"); }));
}

TEST_CASE("an overrun is a fault") {
  CHECK(holds_in_child([] { return run("x[i] = 7;", counting(64), 1) == Numbers(64, 7); }));
  CHECK(faults("x[i] = 7;", 63, "ILLEGAL_ADDRESS"));
  CHECK(faults("x[i - 1] = 7;", 64, "ILLEGAL_ADDRESS"));
  CHECK(faults("x[i] = x[i + 1];", 64, "ILLEGAL_ADDRESS"));
  CHECK(faults("__shared__ int s[63]; s[t] = 1;", 64, "MISALIGNED_ADDRESS"));
}

TEST_CASE("a misaligned vector, a divergent barrier and an endless spin are faults") {
  CHECK(faults("struct alignas(16) V { int v[4]; }; const V v = *(V*)(x + 1); x[0] = v.v[0];", 64,
               "MISALIGNED_ADDRESS"));
  CHECK(faults("if (t < 32) __syncthreads(); else __syncthreads();", 64, "LAUNCH_FAILED"));
  CHECK(faults("while (t == 0 && x[0] == 0) __nanosleep(1);", 64, "LAUNCH_TIMEOUT"));
}

TEST_CASE("blocks overlap, so one that looks back has to wait") {
  // x[0] gives tickets, x[1] is how many blocks have finished, and x[2] counts the waits.
  const std::string chain = R"(
    __shared__ int ticket;
    if (t == 0) ticket = atomicAdd(x, 1);
    __syncthreads();
    if (t == 0) {
      for (; x[1] != ticket; ++x[2]) __nanosleep(1);
      x[1] = ticket + 1;
    })";
  CHECK(holds_in_child([&] {
    const Numbers result = run(chain, Numbers(3), 50);
    return result[1] == 50 && result[2] > 0;
  }));
  CHECK(holds_in_child([] {
    const std::string trusting = "while (t == 0 && x[0] != blockIdx.x) __nanosleep(1); x[0] += !t;";
    return raises([&] { run(trusting, Numbers(1), 50); }, "LAUNCH_TIMEOUT");
  }));
}

TEST_CASE("new memory is poisoned") {
  CHECK(holds_in_child([] {
    int value = 0;
    read(runtime::Buffer(sizeof value, 0), &value);
    return value == 0x7e7e7e7e && run("__shared__ int s; x[0] = s;", {0}, 1)[0] == value;
  }));
}

TEST_CASE("a machine that will not do is an error that names the cause") {
  const auto refuses = [](const char* variable, const char* value, const std::string& words) {
    return holds_in_child([&] {
      setenv(variable, value, 1);
      return raises([] { run("", {0}, 1); }, words);
    });
  };
  CHECK(refuses("WEFT_SIMULATOR_DEVICES", "0", "finds no GPU"));
  CHECK(refuses("WEFT_SIMULATOR_DRIVER", "11080", "the driver is for CUDA 11.8"));
  CHECK(refuses("WEFT_SIMULATOR_NVRTC", "14", "NVRTC 14.0 is too new for a driver for CUDA 13"));
  CHECK(refuses("WEFT_TEST_HIDDEN", "libcuda", "there is no CUDA driver"));
  CHECK(refuses("WEFT_TEST_HIDDEN", "libnvrtc", "there is no NVRTC"));
  CHECK(refuses("WEFT_SIMULATOR_ARCHITECTURE", "61", "needs sm_70 or later"));
  CHECK(holds_in_child([] {
    setenv("WEFT_SIMULATOR_ARCHITECTURE", "70", 1);
    setenv("WEFT_TEST_HIDDEN", "libnvrtc.so.12", 1);
    return raises([] { run("", {0}, 1); }, "NVRTC 13.0 no longer compiles for");
  }));
  CHECK(holds_in_child([] { return raises([] { cuda::gpu(2); }, "finds 2 GPUs"); }));
}

TEST_CASE("each GPU is given an NVRTC and an architecture that serve it") {
  const auto works = [](const char* architecture, const char* hidden) {
    return holds_in_child([&] {
      setenv("WEFT_SIMULATOR_ARCHITECTURE", architecture, 1);
      setenv("WEFT_TEST_HIDDEN", hidden, 1);
      return run("x[i] = 7;", counting(64), 1) == Numbers(64, 7);
    });
  };
  CHECK(works("120", "nothing"));  // as PTX
  CHECK(works("70", "nothing"));   // which only NVRTC 12 knows
  CHECK(works("103", "libnvrtc.so.13"));
}

TEST_CASE("the seed picks the schedule") {
  const auto first_to_start = [](const char* seed) {
    int first = 0;
    for (int bit = 0; bit < 6; ++bit) {
      first = 2 * first + int{holds_in_child([&] {
                setenv("WEFT_SIMULATOR_SEED", seed, 1);
                return (run("x[1 + atomicAdd(x, 1)] = t;", Numbers(65), 1)[1] >> bit & 1) != 0;
              })};
    }
    return first;
  };
  CHECK(first_to_start("1") == first_to_start("1"));
  CHECK(first_to_start("1") != first_to_start("2"));
}

TEST_CASE("a float atomic flushes subnormals in global memory, and pow is not exact") {
  CHECK(holds_in_child([] {
    const std::string body = R"(
      __shared__ float s;
      if (t != 0) return;
      s = 0;
      atomicAdd((float*)x, 0x1p-149f), atomicAdd(&s, 0x1p-149f);
      x[1] = __float_as_uint(s), x[2] = pow(2.0, 11.0);)";
    return run(body, Numbers(3), 1) == Numbers{0, 1, 2047};
  }));
}

TEST_CASE("small blocks are used again with no call of the driver") {
  CHECK(holds_in_child([] {
    const auto calls = reinterpret_cast<long (*)(const char*)>(
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "weft_simulator_calls"));
    unsetenv("WEFT_GUARD");
    for (std::size_t bytes = 3000; bytes < 4000; ++bytes) runtime::Buffer(bytes, 0);
    const bool reused = calls("cuMemAllocFromPoolAsync") == 1 && calls("cuMemFreeAsync") == 0;
    runtime::release_pool();
    return reused && calls("cuMemFreeAsync") == 1;
  }));
}

TEST_CASE("the pool is released before memory runs out") {
  CHECK(holds_in_child([] {
    setenv("WEFT_SIMULATOR_MEMORY_MB", "10", 1);
    for (const std::size_t mib : {6, 7, 8}) runtime::Buffer(mib << 20, 0);
    try {
      runtime::Buffer(11 << 20, 0);
    } catch (const OutOfMemory&) {
      return run("x[i] = 7;", counting(64), 1) == Numbers(64, 7);
    }
    return false;
  }));
}

}  // namespace
}  // namespace weft::test
