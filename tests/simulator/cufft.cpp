// The stand-in for cuFFT, by direct sums. It is compiled against cuFFT's own header.
#include <cufft.h>

#include <complex>
#include <map>
#include <numbers>

#include "tests/simulator/machine.hpp"

using namespace weft_simulator;

namespace {

constexpr CUresult invalid = CUDA_ERROR_INVALID_VALUE;
constexpr std::size_t work_bytes = 4096;

struct Plan {
  CUcontext context;
  CUstream stream = nullptr;
  bool allocates = true;
  long long length = 0, lines = 0;
  cufftType type{};
  void* work = nullptr;
};

std::map<cufftHandle, Plan>& plans() {
  static auto& all = *new std::map<cufftHandle, Plan>;
  return all;
}

cufftResult with_plan(cufftHandle handle, const std::function<void(Plan&)>& body) {
  const auto find = [&] {
    require(plans().contains(handle) && plans().at(handle).context == &current_context(), invalid,
            "this context has no such plan");
    body(plans().at(handle));
  };
  return guarded(find, "cufft") == CUDA_SUCCESS ? CUFFT_SUCCESS : CUFFT_INVALID_VALUE;
}

template <class Z>
void execute(const Plan& plan, cufftType type, const Z* in, Z* out, int direction) {
  require(plan.type == type && (direction == CUFFT_FORWARD || direction == CUFFT_INVERSE), invalid,
          "the type or the direction is wrong");
  const auto span = [](const void* first, std::size_t bytes) {
    require(reinterpret_cast<CUdeviceptr>(first) % sizeof(Z) == 0, invalid,
            "memory is not aligned");
    return Span{reinterpret_cast<CUdeviceptr>(first), bytes};
  };
  const long long n = plan.length, size = n * plan.lines;
  std::vector spans{span(in, size * sizeof(Z)), span(out, size * sizeof(Z))};
  if (!plan.allocates) spans.push_back(span(plan.work, work_bytes));
  checked(plan.stream).add(touching(spans, [=] {
    std::vector<std::complex<double>> roots;
    for (long long k = 0; k < n; ++k)
      roots.push_back(std::polar(1.0, direction * 2 * std::numbers::pi * double(k) / double(n)));
    for (long long k = 0; k < size; ++k) {
      std::complex<double> sum;
      for (long long j = 0; j < n; ++j)
        sum += roots[j * k % n] * std::complex<double>(in[k / n * n + j].x, in[k / n * n + j].y);
      out[k].x = sum.real(), out[k].y = sum.imag();
    }
  }));
}

}  // namespace

cufftResult cufftCreate(cufftHandle* handle) {
  static int made = 0;
  return guarded([&] { plans().emplace(*handle = ++made, Plan{&current_context()}); }) ==
                 CUDA_SUCCESS
             ? CUFFT_SUCCESS
             : CUFFT_SETUP_FAILED;
}

cufftResult cufftDestroy(cufftHandle handle) {
  return with_plan(handle, [&](Plan&) { plans().erase(handle); });
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int allocates) {
  return with_plan(handle, [&](Plan& plan) { plan.allocates = allocates != 0; });
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
  return with_plan(handle, [&](Plan& plan) { checked(plan.stream = stream); });
}

cufftResult cufftSetWorkArea(cufftHandle handle, void* work) {
  return with_plan(handle, [&](Plan& plan) { plan.work = work; });
}

cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long* lengths,
                                long long* in_layout, long long, long long, long long* out_layout,
                                long long, long long, cufftType type, long long lines,
                                size_t* bytes) {
  return with_plan(handle, [&](Plan& plan) {
    require(rank == 1 && !in_layout && !out_layout && plan.length == 0, invalid,
            "only one dense axis is simulated, and planned once");
    plan.length = *lengths, plan.lines = lines, plan.type = type, *bytes = work_bytes;
  });
}

cufftResult cufftExecC2C(cufftHandle handle, cufftComplex* in, cufftComplex* out, int direction) {
  return with_plan(handle, [&](Plan& plan) { execute(plan, CUFFT_C2C, in, out, direction); });
}

cufftResult cufftExecZ2Z(cufftHandle handle, cufftDoubleComplex* in, cufftDoubleComplex* out,
                         int direction) {
  return with_plan(handle, [&](Plan& plan) { execute(plan, CUFFT_Z2Z, in, out, direction); });
}
