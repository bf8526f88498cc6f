// The stand-in for libcublas.so.13, which is a link to the stand-in driver. It is compiled against
// cuBLAS's own header, so it checks the signatures and the enumerators that Weft declares itself.
#include <cublas_v2.h>

#include "tests/simulator/machine.hpp"

using namespace weft_simulator;

struct cublasContext {  // NOLINT(readability-identifier-naming)
  CUcontext context;
  CUstream stream = nullptr;
  /// A library may be set up to start in another mode than its default.
  cublasMath_t mode = CUBLAS_TF32_TENSOR_OP_MATH;
};

namespace {

constexpr CUresult invalid = CUDA_ERROR_INVALID_VALUE;

cublasStatus_t status_of(CUresult result) {
  return result == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

/// Column-major matrices, which have these rows and columns once `form` has been applied.
template <class T>
struct Matrices {
  T* first;
  cublasOperation_t form;
  long long rows, columns, lead, stride;

  T& at(long long matrix, long long row, long long column) const {
    return first[matrix * stride +
                 (form == CUBLAS_OP_N ? column * lead + row : row * lead + column)];
  }

  Span checked_span(int count) const {
    require(form == CUBLAS_OP_N || form == CUBLAS_OP_T, invalid, "the operation is not N or T");
    require(rows > 0 && columns > 0 && count > 0, invalid, "a product is empty");
    require(lead >= (form == CUBLAS_OP_N ? rows : columns), invalid, "a lead is too small");
    require(stride >= 0, invalid, "cuBLAS promises nothing for a negative stride");
    const auto address = reinterpret_cast<CUdeviceptr>(first);
    require(address % sizeof(T) == 0, invalid, "a matrix is not aligned");
    return {address, sizeof(T) * (&at(count - 1, rows - 1, columns - 1) - first + 1)};
  }
};

template <class T>
void multiply(cublasHandle_t handle, T alpha, Matrices<const T> a, Matrices<const T> b, T beta,
              Matrices<T> c, int count) {
  require(handle->context == &current_context(), invalid, "the handle is another context's");
  require(handle->mode == CUBLAS_DEFAULT_MATH || handle->mode == CUBLAS_PEDANTIC_MATH, invalid,
          "the math mode allows TF32");
  const std::vector<Span> spans{a.checked_span(count), b.checked_span(count),
                                c.checked_span(count)};
  require(count == 1 || c.stride >= c.lead * c.columns, invalid, "the results overlap");
  for (const Span& input : {spans[0], spans[1]}) {
    require(input.address + input.bytes <= spans[2].address ||
                spans[2].address + spans[2].bytes <= input.address,
            invalid, "the result overlaps an operand");
  }
  checked(handle->stream).add(touching(spans, [=] {
    for (long long k = 0; k < count * c.rows * c.columns; ++k) {
      const long long matrix = k / (c.rows * c.columns), row = k % c.rows;
      const long long column = k / c.rows % c.columns;
      T sum = 0;
      for (long long i = 0; i < a.columns; ++i)
        sum += a.at(matrix, row, i) * b.at(matrix, i, column);
      T& result = c.at(matrix, row, column);
      result = beta == 0 ? alpha * sum : alpha * sum + beta * result;
    }
  }));
}

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return status_of(guarded([&] {
    static auto& handles = *new std::deque<cublasContext>;
    *handle = &handles.emplace_back(cublasContext{&current_context()});
  }));
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  return status_of(guarded([&] { checked(handle->stream = stream); }));
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  return status_of(guarded([&] { handle->mode = mode; }));
}

const char* cublasGetStatusName(cublasStatus_t /*status*/) { return "CUBLAS_STATUS_INVALID_VALUE"; }

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t a_form,
                                         cublasOperation_t b_form, int m, int n, int k,
                                         const float* alpha, const float* a, int a_lead,
                                         long long a_stride, const float* b, int b_lead,
                                         long long b_stride, const float* beta, float* c,
                                         int c_lead, long long c_stride, int count) {
  return status_of(guarded([&] {
    multiply(handle, *alpha, {a, a_form, m, k, a_lead, a_stride},
             {b, b_form, k, n, b_lead, b_stride}, *beta, {c, CUBLAS_OP_N, m, n, c_lead, c_stride},
             count);
  }));
}

cublasStatus_t cublasDgemmStridedBatched(cublasHandle_t handle, cublasOperation_t a_form,
                                         cublasOperation_t b_form, int m, int n, int k,
                                         const double* alpha, const double* a, int a_lead,
                                         long long a_stride, const double* b, int b_lead,
                                         long long b_stride, const double* beta, double* c,
                                         int c_lead, long long c_stride, int count) {
  return status_of(guarded([&] {
    multiply(handle, *alpha, {a, a_form, m, k, a_lead, a_stride},
             {b, b_form, k, n, b_lead, b_stride}, *beta, {c, CUBLAS_OP_N, m, n, c_lead, c_stride},
             count);
  }));
}
