// A float sum has one order on a GPU, whether a thread, a warp, a block or many blocks compute it.
// Plain loops give that order here.
#include <algorithm>
#include <bit>
#include <span>

#include "tests/cuda/needs_gpu.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

template <class T>
T tree_sum(std::span<const T> leaves) {
  if (leaves.size() == 1) return leaves[0];
  const std::size_t half = std::bit_ceil(leaves.size()) / 2;
  return tree_sum(leaves.first(half)) + tree_sum(leaves.subspan(half));
}

float piece_sum(std::span<const float> piece, std::size_t lane_count) {
  std::vector<float> lanes(lane_count);
  for (std::size_t k = 0; k < piece.size(); ++k) lanes[k / 4 % lane_count] += piece[k];
  return tree_sum<float>(lanes);
}

float line_sum(std::span<const float> line, bool in_columns) {
  const std::size_t lanes = in_columns ? 1 : 32, length = in_columns ? 32 : 512;
  if (line.size() <= (in_columns ? 128 : 2048)) return piece_sum(line, lanes);
  std::vector<double> pieces;
  for (std::size_t k = 0; k < line.size(); k += length)
    pieces.push_back(piece_sum(line.subspan(k, std::min(length, line.size() - k)), lanes));
  return static_cast<float>(tree_sum<double>(pieces));
}

/// Rows whose sums cancel, so that a change of order shows.
struct Rows {
  Rows(int64_t count, int64_t length, bool in_columns = false) {
    const Array x = (uniform({count, length}) - 0.5) / 3;
    const std::vector<float> values = x.to_vector<float>();
    for (int64_t row = 0; row < count; ++row)
      sums.push_back(line_sum(std::span(values).subspan(row * length, length), in_columns));
    rows = x.to(Device::cuda());
    columns = x.transpose().copy().to(Device::cuda());
  }

  Array rows, columns;
  Values sums;
};

TEST_CASE_FIXTURE(OnCpu, "cuda: a sum along rows has one order, however it is shared out") {
  if (!has_gpus()) return;
  for (const int64_t length : {19, 64, 101, 1001, 2049, 30'001, 70'001}) {
    CAPTURE(length);
    const Rows x(length < 5000 ? 37 : 17, length);
    CHECK(holds(x.rows.sum(1), x.sums));
    CHECK(holds(x.columns.transpose().sum(1), x.sums));
  }
  const Rows one(1, 513 * 4096 + 1);
  CHECK(holds(one.rows.sum(), one.sums));
}

TEST_CASE_FIXTURE(OnCpu, "cuda: a sum down columns has one order, however it is shared out") {
  if (!has_gpus()) return;
  for (const int64_t length : {100, 256, 257, 33'000}) {
    CAPTURE(length);
    const Rows x(9, length, true);
    CHECK(holds(x.columns.sum(0), x.sums));
  }
}

TEST_CASE_FIXTURE(OnCpu, "cuda: a sum keeps its order in a row, and under another reduction") {
  if (!has_gpus()) return;
  for (const int64_t length : {1024, 4096, 33'001}) {
    CAPTURE(length);
    const Rows x(20, length);
    const Array spread = (x.rows * 0 + x.rows.sum(1, keepdims)).eval();
    CHECK(holds(spread(slice(), -1), x.sums));
    CHECK(holds(x.rows.sum(1).max(), {std::ranges::max(x.sums)}));
  }
}

}  // namespace
}  // namespace weft::test
