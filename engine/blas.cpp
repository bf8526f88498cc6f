#include "engine/blas.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>

#include "runtime/buffer.hpp"
#include "runtime/cuda/gpu.hpp"
#include "runtime/settings.hpp"
#include "runtime/thread_pool.hpp"

namespace weft::engine {
namespace {

// CBLAS's enumerators.
constexpr int row_major = 101, as_it_is = 111, transposed = 112;

/// OpenBLAS has a fixed table of work buffers, one for each call in progress.
constexpr int most_workers = 32;
/// The multiplications that make it worth waking another thread.
constexpr double least_share = 1 << 19;

template <class T>
using Gemm = void (*)(int layout, int a_form, int b_form, int m, int n, int k, T alpha, const T* a,
                      int a_lead, const T* b, int b_lead, T beta, T* c, int c_lead);

struct Library {
  Gemm<float> sgemm;
  Gemm<double> dgemm;
  int (*threads)();
  void (*set_threads)(int);
  int (*threading)();

  /// Only the build for POSIX threads is sure to take calls from several at once.
  bool is_reentrant() const { return threading() == 1; }
};

std::optional<Library> open_library() {
  constexpr const char* name = "libopenblas.so.0";
  void* const hosts = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  void* const handle = hosts != nullptr ? hosts : dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  const auto find = [&]<class F>(F*& function, const char* symbol) {
    function = reinterpret_cast<F*>(dlsym(handle, symbol));
    return function != nullptr;
  };
  Library found{};
  if (handle == nullptr || !find(found.sgemm, "cblas_sgemm") || !find(found.dgemm, "cblas_dgemm") ||
      !find(found.threads, "openblas_get_num_threads") ||
      !find(found.set_threads, "openblas_set_num_threads") ||
      !find(found.threading, "openblas_get_parallel")) {
    return {};
  }
  if (hosts == nullptr) {
    // It starts a thread for each core as it loads, which nothing here would use.
    found.set_threads(1);
    if (int (*stop_threads)() = nullptr; find(stop_threads, "blas_thread_shutdown_"))
      stop_threads();
  }
  return found;
}

const std::optional<Library>& library() {
  static const std::optional<Library> opened = open_library();
  return opened;
}

/// While one lives, OpenBLAS works on its caller's thread alone. A host that uses it too gets its
/// own setting back afterwards.
class Turn {
 public:
  explicit Turn(const Library& blas) : blas_(blas), lock_(mutex_) {
    if (users_++ == 0 && (hosts_threads_ = blas.threads()) != 1) blas.set_threads(1);
    if (blas.is_reentrant()) lock_.unlock();
  }
  ~Turn() {
    if (!lock_) lock_.lock();
    if (--users_ == 0 && hosts_threads_ != 1) blas_.set_threads(hosts_threads_);
  }

 private:
  static inline constinit std::mutex mutex_;
  static inline int users_ = 0, hosts_threads_ = 1;

  const Library& blas_;
  std::unique_lock<std::mutex> lock_;
};

/// A range of the rows and of the columns of one of the batch's products.
struct Tile {
  std::int64_t product, row, rows, column, columns;
};

/// Cuts each product into `parts` along its longer side.
Tile tile_of(const ir::Matmul& matmul, std::int64_t parts, std::int64_t task) {
  const std::int64_t side = std::max(matmul.rows, matmul.columns), part = task % parts;
  const std::int64_t start = side * part / parts, length = side * (part + 1) / parts - start;
  if (side == matmul.rows) return {task / parts, start, length, 0, matmul.columns};
  return {task / parts, 0, matmul.rows, start, length};
}

template <class T>
void multiply_tile(Gemm<T> gemm, const ir::Matmul& m, const Tile& tile, const std::byte* a,
                   const std::byte* b, std::byte* result) {
  gemm(row_major, m.a.transposed ? transposed : as_it_is, m.b.transposed ? transposed : as_it_is,
       static_cast<int>(tile.rows), static_cast<int>(tile.columns), static_cast<int>(m.inner), 1,
       reinterpret_cast<const T*>(a) + offset_of(m.a, m.batch, tile.product, tile.row, 0),
       static_cast<int>(m.a.lead),
       reinterpret_cast<const T*>(b) + offset_of(m.b, m.batch, tile.product, 0, tile.column),
       static_cast<int>(m.b.lead), 0,
       reinterpret_cast<T*>(result) + (tile.product * m.rows + tile.row) * m.columns + tile.column,
       static_cast<int>(m.columns));
}

}  // namespace

bool has_blas(int device) {
  if (!runtime::settings().blas) return false;
  return device == runtime::on_host ? library().has_value() : runtime::cuda::gpu(device).has_blas();
}

void multiply(const ir::Matmul& matmul, int threads, const std::byte* a, const std::byte* b,
              std::byte* result) noexcept {
  const Library& blas = *library();
  const std::int64_t products = ir::product(matmul.batch);
  const double work = static_cast<double>(products * matmul.rows * matmul.columns) *
                      static_cast<double>(matmul.inner);
  const double most = blas.is_reentrant() ? std::min(threads, most_workers) : 1;
  const int workers = static_cast<int>(std::clamp(work / least_share, 1.0, most));
  const std::int64_t parts =
      std::min(ir::divide_up(workers, products), std::max(matmul.rows, matmul.columns));

  std::atomic<std::int64_t> next = 0;
  const auto take_tiles = [&](int /*worker*/) {
    for (std::int64_t task = 0; (task = next++) < products * parts;) {
      const Tile tile = tile_of(matmul, parts, task);
      if (matmul.dtype == float32) {
        multiply_tile(blas.sgemm, matmul, tile, a, b, result);
      } else {
        multiply_tile(blas.dgemm, matmul, tile, a, b, result);
      }
    }
  };
  const Turn turn(blas);
  runtime::run_workers(workers, std::cref(take_tiles));
}

}  // namespace weft::engine
