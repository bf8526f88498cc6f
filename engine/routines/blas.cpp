#include "engine/routines/blas.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "runtime/cuda/gpu.hpp"
#include "runtime/memory/buffer.hpp"
#include "runtime/routines/openblas.hpp"
#include "runtime/system/settings.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace weft::engine {
namespace {

// CBLAS's enumerators.
constexpr int row_major = 101, as_it_is = 111, transposed = 112;

/// OpenBLAS has a fixed table of work buffers, one for each call in progress.
constexpr int most_workers = 32;
/// The multiplications that make it worth waking another thread.
constexpr double least_share = 1 << 19;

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
void multiply_tile(runtime::OpenBlas::Gemm<T> gemm, const ir::Matmul& m, const Tile& tile,
                   const std::byte* a, const std::byte* b, std::byte* result) {
  gemm(row_major, m.a.transposed ? transposed : as_it_is, m.b.transposed ? transposed : as_it_is,
       tile.rows, tile.columns, m.inner, 1,
       reinterpret_cast<const T*>(a) + offset_of(m.a, m.batch, tile.product, tile.row, 0), m.a.lead,
       reinterpret_cast<const T*>(b) + offset_of(m.b, m.batch, tile.product, 0, tile.column),
       m.b.lead, 0,
       reinterpret_cast<T*>(result) + (tile.product * m.rows + tile.row) * m.columns + tile.column,
       m.columns);
}

}  // namespace

bool has_blas(int device) {
  if (!runtime::settings().blas) return false;
  return device == runtime::on_host ? runtime::OpenBlas::get() != nullptr
                                    : runtime::cuda::gpu(device).has_blas();
}

void multiply(const ir::Matmul& matmul, int threads, const std::byte* a, const std::byte* b,
              std::byte* result) noexcept {
  const runtime::OpenBlas& blas = *runtime::OpenBlas::get();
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
  const runtime::OpenBlas::Turn turn(blas);
  runtime::run_workers(workers, std::cref(take_tiles));
}

}  // namespace weft::engine
