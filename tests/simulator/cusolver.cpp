// The stand-ins for cuSOLVER and for cuBLAS's triangular solve, on the host's LAPACK. They are
// compiled against NVIDIA's headers, so they check the arguments that Weft declares itself.
#include <cublas_v2.h>
#include <cusolverDn.h>
#include <dlfcn.h>

#include <algorithm>
#include <string>

#include "tests/simulator/cublas.hpp"

using namespace weft_simulator;

struct cusolverDnContext {  // NOLINT(readability-identifier-naming)
  CUcontext context;
  CUstream stream = nullptr;
};

namespace {

constexpr CUresult invalid = CUDA_ERROR_INVALID_VALUE;
/// The workspace that every function asks for, in elements.
constexpr int asked = 1000;

cusolverStatus_t status_of(CUresult result) {
  return result == CUDA_SUCCESS ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_INVALID_VALUE;
}

template <class T>
using Real =
    std::conditional_t<std::same_as<T, float> || std::same_as<T, cuComplex>, float, double>;
template <class T>
constexpr bool is_complex = sizeof(T) > sizeof(Real<T>);

template <class T, class... Arguments>
void lapack(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libopenblas.so.0", RTLD_LAZY);
  const char letter = (is_complex<T> ? "cz" : "sd")[sizeof(Real<T>) / 8];
  const auto address = []<class A>(A& x) -> const void* {
    if constexpr (std::is_pointer_v<A>) {
      return x;
    } else {
      return &x;
    }
  };
  using Function = void (*)(decltype(address(arguments))..., long, long, long, long);
  reinterpret_cast<Function>(dlsym(library, (letter + std::string(name) + "_").c_str()))(
      address(arguments)..., 1, 1, 1, 1);
}

/// Workspace for LAPACK, which is not the one that cuSOLVER was given.
template <class T>
struct Room {
  explicit Room(int side)
      : size(8 * side * side + 200 * side), work(size), reals(size), integers(size) {}

  int size;
  std::vector<T> work;
  std::vector<Real<T>> reals;
  std::vector<int> integers;
};

/// A matrix in the host's memory while this lives, since OpenBLAS may read a column past its end.
template <class T>
struct Padded {
  Padded(T* given, int lead, int columns)
      : first(given), size(given != nullptr ? lead * columns : 0), copy(size + lead) {
    std::copy_n(first, size, copy.data());
  }
  ~Padded() { std::copy_n(copy.data(), size, first); }

  T* first;
  int size;
  std::vector<T> copy;
};

template <class T>
Span matrix(const T* first, int rows, int columns = 1, int lead = 0) {
  require(rows > 0 && columns > 0 && (lead == 0 || lead >= rows), invalid,
          "a matrix is empty, or its lead too small");
  const auto address = reinterpret_cast<CUdeviceptr>(first);
  require(address % sizeof(T) == 0, invalid, "a matrix is not aligned");
  return {address, sizeof(T) * (std::size_t(columns - 1) * lead + rows)};
}

template <class T>
Span workspace(T* first, int size = asked) {
  require(size >= asked, invalid, "the workspace is too small");
  return matrix(first, size);
}

const char* text_of(cublasFillMode_t part) { return part == CUBLAS_FILL_MODE_UPPER ? "U" : "L"; }
const char* text_of(cublasOperation_t form) {
  return form == CUBLAS_OP_N ? "N" : form == CUBLAS_OP_T ? "T" : "C";
}

CUresult queue(auto handle, const std::function<std::vector<Span>()>& spans, const Work& work) {
  return guarded(
      [&] {
        require(handle->context == &current_context(), invalid, "the handle is another context's");
        checked(handle->stream).add(touching(spans(), work));
      },
      "cusolverDn");
}

template <class T>
void syevd(bool has_vectors, cublasFillMode_t part, int n, T* a, int lead, Real<T>* w, int* info) {
  Room<T> room(n);
  if constexpr (is_complex<T>) {
    lapack<T>("heev", has_vectors ? "V" : "N", text_of(part), n, Padded(a, lead, n).copy.data(),
              lead, w, room.work.data(), room.size, room.reals.data(), info);
  } else {
    lapack<T>("syev", has_vectors ? "V" : "N", text_of(part), n, Padded(a, lead, n).copy.data(),
              lead, w, room.work.data(), room.size, info);
  }
}

template <class T>
void gesvd(int* info, int side, auto... arguments) {
  Room<T> room(side);
  if constexpr (is_complex<T>) {
    lapack<T>("gesvd", arguments..., room.work.data(), room.size, room.reals.data(), info);
  } else {
    lapack<T>("gesvd", arguments..., room.work.data(), room.size, info);
  }
}

}  // namespace

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  return status_of(guarded([&] {
    static auto& handles = *new std::deque<cusolverDnContext>;
    *handle = &handles.emplace_back(cusolverDnContext{&current_context()});
  }));
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  return status_of(guarded([&] { checked(handle->stream = stream); }));
}

// clang-format off
#define SIZE_OF(name, ...)                                                                         \
  cusolverStatus_t cusolverDn##name##_bufferSize(cusolverDnHandle_t, __VA_ARGS__, int* size) {     \
    return *size = asked, CUSOLVER_STATUS_SUCCESS;                                                 \
  }
#define SOLVER(name, ...) cusolverStatus_t cusolverDn##name(cusolverDnHandle_t h, __VA_ARGS__, int* info)
#define QUEUE(work, ...)                                                                           \
  { return status_of(queue(h, [&] { return std::vector{matrix(info, 1), __VA_ARGS__}; }, [=] { work; })); }

#define FUNCTIONS(L, T, gqr, evd)                                                                  \
  SIZE_OF(L##getrf, int, int, T*, int)                                                             \
  SOLVER(L##getrf, int m, int n, T* a, int lead, T* work, int* pivots)                             \
    QUEUE(lapack<T>("getrf", m, n, a, lead, pivots, info),                                         \
          matrix(a, m, n, lead), workspace(work), matrix(pivots, n))                               \
  SOLVER(L##getrs, cublasOperation_t form, int n, int k, const T* a, int lead, const int* pivots,  \
         T* b, int b_lead)                                                                         \
    QUEUE(lapack<T>("getrs", text_of(form), n, k, a, lead, pivots, b, b_lead, info),               \
          matrix(a, n, n, lead), matrix(pivots, n), matrix(b, n, k, b_lead))                       \
  SIZE_OF(L##potrf, cublasFillMode_t, int, T*, int)                                                \
  SOLVER(L##potrf, cublasFillMode_t part, int n, T* a, int lead, T* work, int size)                \
    QUEUE(lapack<T>("potrf", text_of(part), n, a, lead, info),                                     \
          matrix(a, n, n, lead), workspace(work, size))                                            \
  SIZE_OF(L##geqrf, int, int, T*, int)                                                             \
  SOLVER(L##geqrf, int m, int n, T* a, int lead, T* tau, T* work, int size)                        \
    QUEUE(lapack<T>("geqrf", m, n, a, lead, tau, Room<T>(n).work.data(), n, info),                 \
          matrix(a, m, n, lead), matrix(tau, n), workspace(work, size))                            \
  SIZE_OF(L##gqr, int, int, int, const T*, int, const T*)                                          \
  SOLVER(L##gqr, int m, int n, int k, T* a, int lead, const T* tau, T* work, int size)             \
    QUEUE(lapack<T>(#gqr, m, n, k, a, lead, tau, Room<T>(n).work.data(), n, info),                 \
          matrix(a, m, n, lead), matrix(tau, k), workspace(work, size))                            \
  SIZE_OF(L##evd, cusolverEigMode_t, cublasFillMode_t, int, const T*, int, const Real<T>*)         \
  SOLVER(L##evd, cusolverEigMode_t mode, cublasFillMode_t part, int n, T* a, int lead, Real<T>* w, \
         T* work, int size)                                                                        \
    QUEUE(syevd(mode == CUSOLVER_EIG_MODE_VECTOR, part, n, a, lead, w, info),                      \
          matrix(a, n, n, lead), matrix(w, n), workspace(work, size))                              \
  SIZE_OF(L##gesvd, int, int)                                                                      \
  SOLVER(L##gesvd, signed char left, signed char right, int m, int n, T* a, int lead, Real<T>* s,  \
         T* u, int u_lead, T* vh, int vh_lead, T* work, int size, Real<T>* rest)                   \
    QUEUE(gesvd<T>(info, m, left, right, m, n, Padded(a, lead, n).copy.data(), lead, s, u, u_lead, \
                   Padded(vh, vh_lead, n).copy.data(), vh_lead),                                   \
          (require(m >= n, invalid, "cuSOLVER takes no wide matrix"), matrix(a, m, n, lead)),      \
          matrix(s, n), workspace(work, size), matrix(rest, n),                                    \
          left == 'N' ? matrix(s, n) : matrix(u, m, left == 'A' ? m : n, u_lead),                  \
          right == 'N' ? matrix(s, n) : matrix(vh, n, n, vh_lead))                                 \
  cublasStatus_t cublas##L##trsm_v2(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t part,\
      cublasOperation_t form, cublasDiagType_t unit, int m, int n, const T* alpha, const T* a,     \
      int lead, T* b, int b_lead) {                                                                \
    return cublasStatus_t(status_of(queue(h,                                                       \
        [&] { return std::vector{matrix(a, m, m, lead), matrix(b, m, n, b_lead)}; },               \
        [=, factor = *alpha] {                                                                     \
          lapack<T>("trsm", side == CUBLAS_SIDE_LEFT ? "L" : "R", text_of(part), text_of(form),    \
                    unit == CUBLAS_DIAG_UNIT ? "U" : "N", m, n, factor, a, lead, b, b_lead);       \
        })));                                                                                      \
  }

FUNCTIONS(S, float, orgqr, syevd)
FUNCTIONS(D, double, orgqr, syevd)
FUNCTIONS(C, cuComplex, ungqr, heevd)
FUNCTIONS(Z, cuDoubleComplex, ungqr, heevd)
// clang-format on
