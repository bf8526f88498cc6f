#include "ir/graph/matmul.hpp"

#include <limits>
#include <optional>
#include <span>

namespace weft::ir {
namespace {

/// Nothing unless the rows or the columns are contiguous, in order, and apart.
std::optional<Matrices> matrices_of(const Extents& shape, Strided place) {
  auto& [offset, strides] = place;
  const std::size_t row = shape.size() - 2, column = row + 1;
  const bool transposed = strides[column] != 1;
  const std::size_t along = transposed ? row : column;
  const std::int64_t lead = strides[transposed ? column : row];
  if (strides[along] != 1 || lead < shape[along] || lead > std::numeric_limits<int>::max()) {
    return {};
  }
  strides.resize(row);
  return Matrices{offset, lead, transposed, std::move(strides)};
}

std::optional<Matrices> matrices_under(const Node& view, const Node& x) {
  // Storing all of a formula to read a part of it would cost more than storing the part.
  if (!needs_memory(x) && x.size() > view.size()) return {};
  return matrices_of(view.shape, seen_through(view, row_major(x.shape)));
}

}  // namespace

std::int64_t offset_of(const Matrices& x, const Extents& batch, std::int64_t product,
                       std::int64_t row, std::int64_t column) {
  std::int64_t offset = x.offset + (x.transposed ? column * x.lead + row : row * x.lead + column);
  for (std::size_t axis = batch.size(); axis-- > 0; product /= batch[axis]) {
    offset += product % batch[axis] * x.batch_strides[axis];
  }
  return offset;
}

Node absorb_views(const Graph& graph, Node matmul) {
  matmul.attributes = {graph[matmul.operands[0]].shape.back()};
  for (NodeId& id : matmul.operands) {
    const Node& x = graph[id];
    std::optional<Matrices> found;
    if (x.kind == Primitive::view && (found = matrices_under(x, graph[x.operands[0]]))) {
      id = x.operands[0];
    }
    if (graph[id].kind == Primitive::reshape) id = graph[id].operands[0];
    const Matrices m = found ? *found : matrices_of(x.shape, row_major(x.shape)).value();
    Extents& words = matmul.attributes;
    words.insert(words.end(), {m.offset, m.lead, m.transposed ? 1 : 0});
    words.insert(words.end(), m.batch_strides.begin(), m.batch_strides.end());
  }
  return matmul;
}

Matmul matmul_of(const Graph& graph, const Node& matmul) {
  const std::size_t batch_rank = matmul.shape.size() - 2, count = 3 + batch_rank;
  const auto operand = [&](std::size_t k) {
    const auto words = std::span(matmul.attributes).subspan(1 + k * count, count);
    return Matrices{words[0], words[1], words[2] != 0, {words.begin() + 3, words.end()}};
  };
  return {graph[matmul.operands[0]].dtype,
          {matmul.shape.begin(), matmul.shape.end() - 2},
          matmul.shape[batch_rank],
          matmul.attributes[0],
          matmul.shape.back(),
          operand(0),
          operand(1)};
}

}  // namespace weft::ir
