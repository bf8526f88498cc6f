// The few functions are declared here, so that building Weft does not need cuBLAS's headers.
#include "runtime/cuda/cublas.hpp"

#include <optional>

#include <fmt/format.h>

namespace weft::runtime::cuda {
namespace {

// cuBLAS's enumerators.
constexpr int success = 0, allocation_failed = 3, as_it_is = 0, transposed = 1, any_algorithm = -1;
/// The default, which never computes in TF32, and no partial sums in 16 bits.
constexpr int math_mode = 16;
constexpr int in_float32 = 68, in_float64 = 70;

int data_type(DType dtype) {
  return dtype == float32 ? 0 : dtype == float64 ? 1 : dtype == float16 ? 2 : 14;
}

using Gemm = int (*)(void* handle, int a_form, int b_form, int m, int n, int k, const void* alpha,
                     const void* a, int a_type, int a_lead, long long a_stride, const void* b,
                     int b_type, int b_lead, long long b_stride, const void* beta, void* c,
                     int c_type, int c_lead, long long c_stride, int count, int compute_type,
                     int algorithm);

struct Cublas : Library {
  using Library::Library;

  int (*create)(void** handle) = find<decltype(create)>("cublasCreate_v2");
  int (*set_stream)(void* handle, CUstream) = find<decltype(set_stream)>("cublasSetStream_v2");
  int (*set_math_mode)(void* handle, int) = find<decltype(set_math_mode)>("cublasSetMathMode");
  const char* (*name_of)(int status) = find<decltype(name_of)>("cublasGetStatusName");
  Gemm gemm = find<Gemm>("cublasGemmStridedBatchedEx");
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
int multiply(void* handle, const Product& p) {
  const T one = 1, zero = 0;
  const int type = data_type(p.dtype);
  return cublas()->gemm(handle, p.b.transposed ? transposed : as_it_is,
                        p.a.transposed ? transposed : as_it_is, p.columns, p.rows, p.inner, &one,
                        p.b.first, type, p.b.lead, p.b.stride, p.a.first, type, p.a.lead,
                        p.a.stride, &zero, p.result, data_type(sizeof(T) == 4 ? float32 : float64),
                        p.columns, std::int64_t{p.rows} * p.columns, p.count,
                        sizeof(T) == 4 ? in_float32 : in_float64, any_algorithm);
}

}  // namespace

template <class Body>
void Blas::call(const char* name, Body body) const {
  int status = success;
  context_.check(name, context_.within([&] {
    status = body(*cublas());
    return CUDA_SUCCESS;
  }));
  if (status == success) return;
  const std::string what =
      fmt::format("cuda:{}: {} gives {}; with WEFT_BLAS=0 products do not use cuBLAS",
                  context_.ordinal(), name, cublas()->name_of(status));
  if (status == allocation_failed) throw OutOfMemory(what);
  throw DeviceError(what);
}

bool Blas::works() {
  const std::scoped_lock lock(mutex_);
  if (!cublas()) return false;
  if (handle_ == nullptr) {
    void* made = nullptr;
    call("starting cuBLAS", [&](const Cublas& blas) {
      const int status = blas.create(&made);
      return status == success ? blas.set_math_mode(made, math_mode) : status;
    });
    handle_ = made;
  }
  return true;
}

void Blas::queue(const Product& product) {
  const std::scoped_lock lock(mutex_);
  const Context::HeldStream stream = context_.stream();
  if (stream_ != stream.handle) {
    call("cublasSetStream",
         [&](const Cublas& blas) { return blas.set_stream(handle_, stream.handle); });
    stream_ = stream.handle;
  }
  call("a matrix product", [&](const Cublas& /*blas*/) {
    return product.dtype == float64 ? multiply<double>(handle_, product)
                                    : multiply<float>(handle_, product);
  });
}

}  // namespace weft::runtime::cuda
