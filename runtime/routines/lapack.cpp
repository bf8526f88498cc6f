#include "runtime/routines/lapack.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <tuple>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "runtime/routines/openblas.hpp"
#include "runtime/threads/executor.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace weft::runtime {
namespace {

using Kind = MatrixTask::Kind;

/// The multiplications that make it worth waking a thread of Weft's, and one of OpenBLAS's.
constexpr double least_share = 1 << 16, least_shared_matrix = 1 << 22;
/// The columns of a block of reflections.
constexpr std::int64_t block = 64;

/// Fortran takes everything by address, and then the length of each string. In little-endian order
/// a wide integer also serves as a narrow one.
template <class... Arguments>
void call(void* function, Arguments... arguments) {
  const auto address = []<class T>(T& x) -> const void* {
    static_assert(std::is_pointer_v<T> || std::same_as<T, std::int64_t>);
    if constexpr (std::is_pointer_v<T>) {
      return x;
    } else {
      return &x;
    }
  };
  using Function =
      void (*)(decltype(address(arguments))..., std::size_t, std::size_t, std::size_t, std::size_t);
  reinterpret_cast<Function>(function)(address(arguments)..., 1, 1, 1, 1);
}

std::vector<const char*> names_for(const MatrixJob& job) {
  const bool is_complex = detail::is_complex(job.dtype);
  switch (job.task.kind) {
    case Kind::lu: return {"getrf"};
    case Kind::solve: return {job.task.method == MatrixTask::Method::lu ? "getrs" : "trsm"};
    case Kind::cholesky: return {"potrf"};
    case Kind::qr: return {"geqrt", "gemqrt"};
    case Kind::eigh: return {is_complex ? "heevd" : "syevd"};
    case Kind::svd: return {"gesdd"};
  }
  return {};
}

std::size_t aligned(std::size_t bytes) { return (bytes + 63) & ~std::size_t{63}; }

}  // namespace

Lapack::Lapack(const MatrixJob& given, int threads)
    : job(given), blas_(OpenBlas::get()), other_bytes_(job.other_bytes()) {
  for (std::size_t k = 0; const char* name : names_for(job)) {
    if (blas_ != nullptr)
      functions_[k] =
          Symbol(blas_->handle, fmt::format("{}{}_{}", job.letter(), name, blas_->suffix));
    if (functions_[k++] == nullptr) {
      throw MissingLibrary(fmt::format(
          "{}: this needs LAPACK's {}{} from libopenblas.so.0, which {}; Debian's package is "
          "libopenblas0-pthread",
          job.task.name(), job.letter(), name, blas_ == nullptr ? "is not installed" : "lacks it"));
    }
  }
  const double each = static_cast<double>(job.rows * job.columns) *
                      static_cast<double>(job.task.kind == Kind::solve ? job.rows : job.columns);
  const auto most = static_cast<double>(
      blas_->is_reentrant() ? std::min<std::int64_t>({threads, OpenBlas::most_callers, job.count})
                            : 1);
  workers_ = static_cast<int>(
      std::clamp(static_cast<double>(job.count) * (each + 512) / least_share, 1.0, most));
  inner_threads_ = workers_ == 1 && each >= least_shared_matrix ? threads : 1;
  const std::int64_t n = job.columns;
  work_bytes_ = aligned(job.workspace() * itemsize(job.dtype));
  const std::int64_t reals = job.task.kind == Kind::qr ? 2 * block * n
                             : job.task.kind < Kind::qr || !detail::is_complex(job.dtype) ? 0
                             : job.vectors == 0                                           ? 8 * n
                                                : 5 * n * n + 2 * job.rows * n + 8 * n;
  real_bytes_ = aligned(reals * sizeof(double));
  worker_bytes_ = work_bytes_ + real_bytes_ +
                  aligned(sizeof(std::int64_t) * (job.task.kind < Kind::qr ? job.rows : 8 * n));
  if (!detail::is_complex(job.dtype) || job.task.kind < Kind::eigh) return;
  staged_bytes_ = aligned(job.matrix_bytes()) + aligned(other_bytes_[1]) + aligned(other_bytes_[2]);
  worker_bytes_ += staged_bytes_ + aligned(job.rows * itemsize(job.dtype));
}

void Lapack::run(const MatrixJob::Memory& memory, std::byte* scratch) const noexcept {
  const OpenBlas::Turn turn(*blas_, has_executor() ? 1 : inner_threads_);
  if (workers_ > 1) blas_->map_buffers(workers_);
  const std::int64_t chunk = std::max<std::int64_t>(job.count / (std::int64_t{16} * workers_), 1);
  std::atomic<std::int64_t> next = 0;
  const auto take_matrices = [&](int worker) {
    for (std::int64_t first = 0; (first = next.fetch_add(chunk)) < job.count;) {
      for (std::int64_t k = first; k < std::min(first + chunk, job.count); ++k)
        (this->*(staged_bytes_ > 0 ? &Lapack::run_staged : &Lapack::run_one))(
            job.part(memory, other_bytes_, k), scratch + worker * worker_bytes_);
    }
  };
  run_workers(workers_, std::cref(take_matrices));
}

// OpenBLAS's complex `gemv` reads one element past a row that it is given, which is past the end of
// the matrix. So the matrices lie in the scratch, where more follows them.
void Lapack::run_staged(const MatrixJob::Memory& memory, std::byte* scratch) const {
  MatrixJob::Memory staged = memory;
  staged.work = scratch;
  staged.others[1] = staged.work + aligned(job.matrix_bytes());
  staged.others[2] = staged.others[1] + aligned(other_bytes_[1]);
  run_one(staged, scratch + staged_bytes_);
  std::copy_n(staged.work, job.matrix_bytes(), memory.work);
  for (const int k : {1, 2}) std::copy_n(staged.others[k], other_bytes_[k], memory.others[k]);
}

void Lapack::run_one(const MatrixJob::Memory& memory, std::byte* scratch) const {
  const auto [first, second] = functions_;
  const auto [x, y, z] = memory.others;
  const std::int64_t m = job.rows, n = job.columns, k = job.vectors, size = job.workspace();
  std::byte *const a = memory.work, *const reals = scratch + work_bytes_;
  auto* const integers = reinterpret_cast<std::int64_t*>(reals + real_bytes_);
  const bool is_complex = detail::is_complex(job.dtype), is_wide = blas_->has_wide_integers;
  std::int64_t info = 0;
  std::memcpy(a, memory.operand, job.matrix_bytes());
  switch (job.task.kind) {
    case Kind::lu:
      call(first, m, n, a, m, is_wide ? static_cast<void*>(integers) : x, &info);
      if (is_wide) std::copy_n(integers, m, reinterpret_cast<std::int32_t*>(x));
      break;
    case Kind::solve: {
      const char* const form = job.task.transposed ? "N" : "T";
      if (job.task.method != MatrixTask::Method::lu) {
        call(first, "L", job.task.is_lower() ? "U" : "L", form, job.task.is_unit() ? "U" : "N", m,
             n, one_of(job.dtype), x, m, a, m);
        break;
      }
      if (is_wide) std::copy_n(reinterpret_cast<const std::int32_t*>(y), m, integers);
      call(first, form, m, n, x, m, is_wide ? static_cast<void*>(integers) : y, a, m, &info);
      break;
    }
    case Kind::cholesky: call(first, "U", n, a, n, &info); break;
    case Kind::qr: {
      const std::int64_t width = std::min(block, n), item = itemsize(job.dtype);
      call(first, m, n, width, a, m, reals, width, scratch, &info);
      if (k == 0) break;
      std::memset(x, 0, other_bytes_[0]);
      for (std::int64_t j = 0; j < k; ++j)
        std::memcpy(x + j * (m + 1) * item, one_of(job.dtype), item);
      // From the last block back, each changes only the rows and columns from its own on.
      for (std::int64_t j = (n - 1) / width * width; j >= 0; j -= width) {
        const std::int64_t own = std::min(width, n - j), corner = j * (m + 1) * item;
        call(second, "L", "N", m - j, k - j, own, own, a + corner, m, reals + j * width * item,
             width, x + corner, m, scratch, &info);
      }
      break;
    }
    case Kind::eigh: {
      const char* const wanted = k > 0 ? "V" : "N";
      const auto real_count =
          static_cast<std::int64_t>(std::min<std::size_t>(real_bytes_ / sizeof(double), size));
      is_complex ? call(first, wanted, "U", n, a, n, x, scratch, size, reals, real_count, integers,
                        8 * n, &info)
                 : call(first, wanted, "U", n, a, n, x, scratch, size, integers, 8 * n, &info);
      break;
    }
    case Kind::svd: {
      const char* const wanted = k == 0 ? "N" : k == n ? "S" : "A";
      is_complex
          ? call(first, wanted, m, n, a, m, x, y, m, z, n, scratch, size, reals, integers, &info)
          : call(first, wanted, m, n, a, m, x, y, m, z, n, scratch, size, integers, &info);
    }
  }
  std::memcpy(memory.status, &info, sizeof(std::int32_t));
}

}  // namespace weft::runtime
