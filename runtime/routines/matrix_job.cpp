#include "runtime/routines/matrix_job.hpp"

#include <functional>
#include <limits>
#include <numeric>
#include <span>

namespace weft::runtime {

using Kind = MatrixTask::Kind;

std::vector<MatrixJob::Other> MatrixJob::others() const {
  const Other values{detail::real_dtype(dtype), {columns}}, basis{dtype, {vectors, rows}},
      pivots{int32, {rows}};
  switch (task.kind) {
    case Kind::lu: return {pivots};
    case Kind::solve: return {{dtype, {rows, rows}}, pivots};
    case Kind::cholesky: break;
    case Kind::qr: return vectors > 0 ? std::vector{basis} : std::vector<Other>{};
    case Kind::eigh: return {values};
    case Kind::svd:
      return vectors > 0 ? std::vector{values, basis, {dtype, {columns, columns}}}
                         : std::vector{values};
  }
  return {};
}

std::array<std::size_t, 3> MatrixJob::other_bytes() const {
  std::array<std::size_t, 3> bytes{};
  for (std::size_t k = 0; const auto& [type, shape] : others())
    bytes[k++] = std::accumulate(shape.begin(), shape.end(), std::int64_t{itemsize(type)},
                                 std::multiplies());
  return bytes;
}

MatrixJob::Memory MatrixJob::part(Memory all, const std::array<std::size_t, 3>& other_bytes,
                                  std::int64_t matrix) const {
  all.operand += matrix * matrix_bytes(), all.work += matrix * matrix_bytes();
  all.status += matrix * sizeof(std::int32_t);
  for (std::size_t k = 0; k < other_bytes.size(); ++k) all.others[k] += matrix * other_bytes[k];
  return all;
}

std::int64_t MatrixJob::workspace() const {
  if (task.kind < Kind::qr) return 1;
  const std::int64_t squares = vectors == 0              ? 0
                               : task.kind == Kind::svd  ? 5
                               : task.kind == Kind::eigh ? 2
                                                         : 0;
  const std::int64_t longest = task.kind == Kind::svd && rows < 2 * columns ? rows : vectors;
  return squares * columns * columns + 160 * (columns + longest) + 8192;
}

bool MatrixJob::fits() const {
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  return rows <= most && columns <= most && (task.kind < Kind::qr || columns < 1 << 24) &&
         workspace() <= most;
}

const std::byte* one_of(DType dtype) {
  static constexpr std::array<float, 2> narrow{1, 0};
  static constexpr std::array<double, 2> wide{1, 0};
  return detail::real_dtype(dtype) == float32 ? std::as_bytes(std::span(narrow)).data()
                                              : std::as_bytes(std::span(wide)).data();
}

}  // namespace weft::runtime
