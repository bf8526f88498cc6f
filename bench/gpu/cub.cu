// A device-to-device copy and CUB's algorithms, on the inputs of the cases in shapes.cpp that have
// the same names. Prints `cub case warm_ms first_ms` for each, and the bytes that the copy moves.
//
// CUB gets its best form: its output and scratch are allocated beforehand.
#include <cub/cub.cuh>

#include "bench/scale.hpp"
#include "bench/timing.hpp"

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
T* allocate(std::size_t count) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return memory;
}

/// Spreads the values evenly over [0, limit), by the finaliser of SplitMix64.
template <class T>
__global__ void draw(T* values, int count, double limit) {
  const int k = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned long long x = (k + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  const int bits = sizeof(T) == 8 ? 53 : 24;
  if (k < count) values[k] = static_cast<T>(ldexp(double(x >> (64 - bits)), -bits) * limit);
}

template <class T>
T* drawn(int count, double limit = 1) {
  T* const values = allocate<T>(count);
  draw<<<(count + 255) / 256, 256>>>(values, count, limit);
  check(cudaDeviceSynchronize());
  return values;
}

/// `call` takes CUB's first two arguments.
template <class Call>
void measure(const char* name, const Call& call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes));
  char* const scratch = allocate<char>(bytes + 1);
  bench::report("cub", name, [&] {
    check(call(scratch, bytes));
    check(cudaDeviceSynchronize());
  });
  check(cudaFree(scratch));
}

struct Above {
  float limit;
  __device__ bool operator()(float x) const { return x > limit; }
};

}  // namespace

int main() try {
  const int count = bench::scaled(1 << 24), quarter = count / 4;
  const float* const x = drawn<float>(count);
  const double* const wide = drawn<double>(count / 2);
  const int* const whole = drawn<int>(count, 4);
  const long* const items = drawn<long>(quarter, quarter);
  float* const out = allocate<float>(count);
  double* const wide_out = allocate<double>(count / 2);
  int* const whole_out = allocate<int>(count);
  long* const items_out = allocate<long>(quarter);

  std::printf("bytes copy %zu\n", 2 * sizeof(float) * count);
  measure("copy", [&](void*, std::size_t&) {
    return cudaMemcpyAsync(out, x, sizeof(float) * count, cudaMemcpyDeviceToDevice);
  });
  measure("sum_float32", [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceReduce::Sum(scratch, bytes, x, out, count);
  });
  measure("cumsum_int32", [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, whole, whole_out, count);
  });
  measure("cumsum_float32", [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, x, out, count);
  });
  measure("cumsum_float64", [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, wide, wide_out, count / 2);
  });
  for (const auto& [name, limit] : {std::pair("select_half", 0.5F), {"select_few", 0.99F}}) {
    measure(name, [&, above = Above{limit}](void* scratch, std::size_t& bytes) {
      return cub::DeviceSelect::If(scratch, bytes, x, out, whole_out, count, above);
    });
  }
  measure("histogram", [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, x, whole_out, 1025, 0.F, 1.F, count);
  });
  measure("sort", [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, x, out, quarter);
  });
  measure("sort_float64", [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, wide, wide_out, quarter);
  });
  measure("argsort", [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, x, out, items, items_out, quarter);
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "cub: %s\n", error.what());
  return 1;
}
