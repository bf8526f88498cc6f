// The few functions are declared here, so that building Weft does not need cuBLAS's headers.
#include "runtime/routines/cublas.hpp"

#include <array>
#include <mutex>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "runtime/cuda/gpu.hpp"
#include "runtime/system/library.hpp"

namespace weft::runtime::cublas {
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

  int (*create)(void** handle) = find("cublasCreate_v2");
  int (*set_stream)(void* handle, void*) = find("cublasSetStream_v2");
  int (*set_math_mode)(void* handle, int) = find("cublasSetMathMode");
  const char* (*name_of)(int status) = find("cublasGetStatusName");
  Gemm gemm = find("cublasGemmStridedBatchedEx");
};

const Cublas& library(int device) {
  static const Cublas& opened = *[device] {
    const bool is_new = cuda::gpu(device).properties().driver_version >= 13000;
    void* const handle = is_new ? open_from_toolkit("libcublas.so.13") : nullptr;
    return new Cublas(handle != nullptr ? handle : open_from_toolkit("libcublas.so.12"));
  }();
  return opened;
}

/// cuBLAS on one GPU.
struct Session {
  std::mutex mutex;
  void *handle = nullptr, *stream = nullptr;
};
constinit std::array<Session, cuda::most_gpus> sessions;

void check(int device, const char* name, int status) {
  if (status == success) return;
  const std::string what =
      fmt::format("cuda:{}: {} gives {}; with WEFT_BLAS=0 products do not use cuBLAS", device, name,
                  library(device).name_of(status));
  if (status == allocation_failed) throw OutOfMemory(what);
  throw DeviceError(what);
}

// cuBLAS goes by columns, so it sees each matrix transposed, and is asked for b times a.
template <class T>
int gemm(const Cublas& blas, void* handle, const Product& p) {
  const T one = 1, zero = 0;
  const int type = data_type(p.dtype);
  return blas.gemm(handle, p.b.transposed ? transposed : as_it_is,
                   p.a.transposed ? transposed : as_it_is, p.columns, p.rows, p.inner, &one,
                   p.b.first, type, p.b.lead, p.b.stride, p.a.first, type, p.a.lead, p.a.stride,
                   &zero, p.result, data_type(sizeof(T) == 4 ? float32 : float64), p.columns,
                   std::int64_t{p.rows} * p.columns, p.count,
                   sizeof(T) == 4 ? in_float32 : in_float64, any_algorithm);
}

}  // namespace

bool works(int device) {
  const Cublas& blas = library(device);
  if (!blas.missing.empty()) return false;
  Session& session = sessions[device];
  if (const std::scoped_lock lock(session.mutex); session.handle != nullptr) return true;
  const cuda::Command start = [&](void* /*stream*/) {
    const std::scoped_lock lock(session.mutex);
    if (session.handle != nullptr) return;
    void* made = nullptr;
    check(device, "starting cuBLAS", blas.create(&made));
    check(device, "starting cuBLAS", blas.set_math_mode(made, math_mode));
    session.handle = made;
  };
  cuda::gpu(device).queue({&start, 1});
  return true;
}

cuda::LibraryCall multiply(int device, const Product& product) {
  return [=](void* stream) {
    const Cublas& blas = library(device);
    Session& session = sessions[device];
    const std::scoped_lock lock(session.mutex);
    if (session.stream != stream)
      check(device, "cublasSetStream", blas.set_stream(session.handle, stream));
    session.stream = stream;
    const auto call = product.dtype == float64 ? gemm<double> : gemm<float>;
    check(device, "a matrix product", call(blas, session.handle, product));
  };
}

}  // namespace weft::runtime::cublas
