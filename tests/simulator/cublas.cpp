// The stand-in for libcublas.so.13, which is a link to the stand-in driver. It is compiled against
// cuBLAS's own header, so it checks the signatures and the enumerators that Weft declares itself.
#include "tests/simulator/cublas.hpp"

#include <bit>
#include <cstdint>

using namespace weft_simulator;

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

struct Bfloat16 {
  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
  std::uint16_t bits;
};

template <class In, class T>
void multiply(cublasHandle_t handle, T alpha, Matrices<const In> a, Matrices<const In> b, T beta,
              Matrices<T> c, int count) {
  require(handle->context == &current_context(), invalid, "the handle is another context's");
  require(handle->mode == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION, invalid,
          "the math mode allows TF32, or sums in 16 bits");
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
        sum += static_cast<T>(a.at(matrix, row, i)) * static_cast<T>(b.at(matrix, i, column));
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

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t a_form,
                                          cublasOperation_t b_form, int m, int n, int k,
                                          const void* alpha, const void* a, cudaDataType a_type,
                                          int a_lead, long long a_stride, const void* b,
                                          cudaDataType b_type, int b_lead, long long b_stride,
                                          const void* beta, void* c, cudaDataType c_type,
                                          int c_lead, long long c_stride, int count,
                                          cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  const auto run = [&]<class In, class T>(In /*operand*/, T /*result*/) {
    multiply<In, T>(handle, *static_cast<const T*>(alpha),
                    {static_cast<const In*>(a), a_form, m, k, a_lead, a_stride},
                    {static_cast<const In*>(b), b_form, k, n, b_lead, b_stride},
                    *static_cast<const T*>(beta),
                    {static_cast<T*>(c), CUBLAS_OP_N, m, n, c_lead, c_stride}, count);
  };
  return status_of(guarded([&] {
    const bool is_double = a_type == CUDA_R_64F;
    require(a_type == b_type && c_type == (is_double ? CUDA_R_64F : CUDA_R_32F) &&
                compute == (is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F) &&
                algorithm == CUBLAS_GEMM_DEFAULT,
            invalid, "the types or the algorithm are not those expected");
    switch (a_type) {
      case CUDA_R_64F: return run(0.0, 0.0);
      case CUDA_R_32F: return run(0.0f, 0.0f);
      case CUDA_R_16F: return run(_Float16{}, 0.0f);
      case CUDA_R_16BF: return run(Bfloat16{}, 0.0f);
      default: throw Fault{invalid, "the operands are not floats"};
    }
  }));
}
