// The few functions are declared here, so that building Weft does not need cuBLAS's headers.
#include "runtime/cuda/cublas.hpp"

#include <optional>

#include <fmt/core.h>

namespace weft::runtime::cuda {
namespace {

// cuBLAS's enumerators. Its default mode computes in the operands' own precision, never in TF32.
constexpr int success = 0, as_it_is = 0, transposed = 1, default_math = 0;

template <class T>
using Gemm = int (*)(void* handle, int a_form, int b_form, int m, int n, int k, const T* alpha,
                     const T* a, int a_lead, long long a_stride, const T* b, int b_lead,
                     long long b_stride, const T* beta, T* c, int c_lead, long long c_stride,
                     int count);

struct Cublas : Library {
  using Library::Library;

  int (*create)(void** handle) = find<decltype(create)>("cublasCreate_v2");
  int (*set_stream)(void* handle, CUstream) = find<decltype(set_stream)>("cublasSetStream_v2");
  int (*set_math_mode)(void* handle, int) = find<decltype(set_math_mode)>("cublasSetMathMode");
  const char* (*name_of)(int status) = find<decltype(name_of)>("cublasGetStatusName");
  Gemm<float> sgemm = find<Gemm<float>>("cublasSgemmStridedBatched");
  Gemm<double> dgemm = find<Gemm<double>>("cublasDgemmStridedBatched");
};

std::optional<Cublas> open_cublas() try {
  void* handle = driver().version >= 13000 ? open_from_toolkit("libcublas.so.13") : nullptr;
  if (handle == nullptr) handle = open_from_toolkit("libcublas.so.12");
  if (handle == nullptr) return {};
  return Cublas(handle, "install the cuBLAS of CUDA 12 or 13");
} catch (const DeviceError&) {
  return {};
}

const std::optional<Cublas>& cublas() {
  static const std::optional<Cublas> opened = open_cublas();
  return opened;
}

// cuBLAS goes by columns, so it sees each matrix transposed, and is asked for b times a.
template <class T>
int multiply(Gemm<T> gemm, void* handle, const Product& p) {
  const T one = 1, zero = 0;
  return gemm(handle, p.b.transposed ? transposed : as_it_is,
              p.a.transposed ? transposed : as_it_is, p.columns, p.rows, p.inner, &one,
              reinterpret_cast<const T*>(p.b.first), p.b.lead, p.b.stride,
              reinterpret_cast<const T*>(p.a.first), p.a.lead, p.a.stride, &zero,
              reinterpret_cast<T*>(p.result), p.columns, std::int64_t{p.rows} * p.columns, p.count);
}

}  // namespace

bool Blas::works() {
  const std::scoped_lock lock(mutex_);
  if (tried_ || !cublas()) return handle_ != nullptr;
  const Cublas& blas = *cublas();
  const CUresult result = context_.within([&] {
    void* made = nullptr;
    if (blas.create(&made) == success && blas.set_math_mode(made, default_math) == success)
      handle_ = made;
    return CUDA_SUCCESS;
  });
  context_.check("starting cuBLAS", result);
  tried_ = true;
  return handle_ != nullptr;
}

void Blas::queue(const Product& product) {
  const std::scoped_lock lock(mutex_);
  const Context::HeldStream stream = context_.stream();
  const Cublas& blas = *cublas();
  int status = success;
  const CUresult result = context_.remember(context_.within([&] {
    if (stream_ != stream.handle) status = blas.set_stream(handle_, stream_ = stream.handle);
    if (status == success) {
      status = product.dtype == float32 ? multiply(blas.sgemm, handle_, product)
                                        : multiply(blas.dgemm, handle_, product);
    }
    return status == success ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_FAILED;
  }));
  if (status == success) return context_.check("a matrix product", result);
  throw DeviceError(
      fmt::format("cuda:{}: cuBLAS gives {}; this process can no longer use the device. With "
                  "WEFT_BLAS=0 products do not use cuBLAS",
                  context_.ordinal(), blas.name_of(status)));
}

}  // namespace weft::runtime::cuda
