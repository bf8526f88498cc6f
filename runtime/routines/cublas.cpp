// The functions are called by their names, so that building Weft does not need cuBLAS's headers.
#include "runtime/routines/cublas.hpp"

#include <array>
#include <mutex>

#include <fmt/format.h>

#include "runtime/cuda/gpu.hpp"
#include "runtime/routines/toolkit.hpp"

namespace weft::runtime::cublas {
namespace {

// cuBLAS's enumerators.
constexpr int allocation_failed = 3, as_it_is = 0, transposed = 1, any_algorithm = -1,
              from_left = 0;
/// The default, which never computes in TF32, and no partial sums in 16 bits.
constexpr int math_mode = 16;
constexpr int in_float32 = 68, in_float64 = 70;

int data_type(DType dtype) {
  return dtype == float32 ? 0 : dtype == float64 ? 1 : dtype == float16 ? 2 : 14;
}

const ToolkitLibrary& library(int device) {
  static const auto& opened =
      *new ToolkitLibrary(device, "libcublas.so.13", "libcublas.so.12", allocation_failed,
                          "; with WEFT_BLAS=0 products do not use cuBLAS");
  return opened;
}

/// cuBLAS on one GPU.
struct Session {
  std::mutex mutex;
  void *handle = nullptr, *stream = nullptr;
};
constinit std::array<Session, cuda::most_gpus> sessions;

void call(int device, void* stream, const std::string& name, auto... arguments) {
  const ToolkitLibrary& blas = library(device);
  Session& session = sessions[device];
  const std::scoped_lock lock(session.mutex);
  if (session.stream != stream) blas.call(device, "cublasSetStream_v2", session.handle, stream);
  session.stream = stream;
  blas.call(device, name, session.handle, arguments...);
}

}  // namespace

bool works(int device) {
  const ToolkitLibrary& blas = library(device);
  if (!blas.is_open()) return false;
  Session& session = sessions[device];
  if (const std::scoped_lock lock(session.mutex); session.handle != nullptr) return true;
  const cuda::Command start = [&](void* /*stream*/) {
    const std::scoped_lock lock(session.mutex);
    if (session.handle != nullptr) return;
    void* made = nullptr;
    blas.call(device, "cublasCreate_v2", &made);
    blas.call(device, "cublasSetMathMode", made, math_mode);
    session.handle = made;
  };
  cuda::gpu(device).queue({&start, 1});
  return true;
}

// cuBLAS goes by columns, so it sees each matrix transposed, and is asked for b times a.
cuda::LibraryCall multiply(int device, const Product& product) {
  return [device, p = product](void* stream) {
    const DType result = p.dtype == float64 ? float64 : float32;
    const int type = data_type(p.dtype);
    call(device, stream, "cublasGemmStridedBatchedEx", p.b.transposed ? transposed : as_it_is,
         p.a.transposed ? transposed : as_it_is, p.columns, p.rows, p.inner, one_of(result),
         p.b.first, type, p.b.lead, p.b.stride, p.a.first, type, p.a.lead, p.a.stride,
         one_of(result) + itemsize(result), p.result, data_type(result), p.columns,
         std::int64_t{p.rows} * p.columns, p.count, result == float32 ? in_float32 : in_float64,
         any_algorithm);
  };
}

cuda::LibraryCall substitute(int device, const MatrixJob& job, const MatrixJob::Memory& memory) {
  if (!works(device)) library(device).require("solve_triangular");
  return [=](void* stream) {
    const auto m = static_cast<int>(job.rows), n = static_cast<int>(job.columns);
    for (std::int64_t k = 0; k < job.count; ++k) {
      const MatrixJob::Memory own = job.part(memory, job.other_bytes(), k);
      call(device, stream,
           fmt::format("cublas{}trsm_v2", static_cast<char>(job.letter() - 'a' + 'A')), from_left,
           int{job.task.is_lower()}, job.task.transposed ? as_it_is : transposed,
           int{job.task.is_unit()}, m, n, one_of(job.dtype), own.others[0], m, own.work, m);
    }
  };
}

}  // namespace weft::runtime::cublas
