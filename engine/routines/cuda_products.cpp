#include "engine/routines/cuda_products.hpp"

#include <algorithm>
#include <limits>

namespace weft::engine {
namespace {

/// The last axes of a batch, as far as both operands step evenly and forwards through them.
struct EvenRun {
  std::int64_t count = 1, a_stride = 0, b_stride = 0;
};

EvenRun even_run(const ir::Matmul& m) {
  EvenRun run;
  for (std::size_t axis = m.batch.size(); axis-- > 0;) {
    if (m.batch[axis] == 1) continue;
    const std::int64_t a = m.a.batch_strides[axis], b = m.b.batch_strides[axis];
    if (a < 0 || b < 0 || run.count * m.batch[axis] > std::numeric_limits<int>::max()) break;
    if (run.count == 1) run = {1, a, b};
    if (a != run.a_stride * run.count || b != run.b_stride * run.count) break;
    run.count *= m.batch[axis];
  }
  return run;
}

}  // namespace

void list_products(const ir::Matmul& matmul, const std::byte* a, const std::byte* b,
                   std::byte* result, std::vector<runtime::cuda::Command>& commands) {
  using runtime::cuda::Product;
  const EvenRun run = even_run(matmul);
  const std::int64_t width = itemsize(matmul.dtype);
  for (std::int64_t first = 0; first < ir::product(matmul.batch); first += run.count) {
    const auto matrices = [&](const ir::Matrices& x, const std::byte* data, std::int64_t stride) {
      return Product::Matrices{data + width * offset_of(x, matmul.batch, first, 0, 0),
                               static_cast<int>(x.lead), x.transposed, stride};
    };
    commands.emplace_back(
        Product{matmul.dtype, static_cast<int>(run.count), static_cast<int>(matmul.rows),
                static_cast<int>(matmul.inner), static_cast<int>(matmul.columns),
                matrices(matmul.a, a, run.a_stride), matrices(matmul.b, b, run.b_stride),
                result + std::max<std::int64_t>(width, itemsize(float32)) * first * matmul.rows *
                             matmul.columns});
  }
}

}  // namespace weft::engine
