// A matrix product that a BLAS computes, reading its operands where they lie.
#pragma once

#include <cstdint>

#include "ir/graph/graph.hpp"

namespace weft::ir {

/// Where one operand's matrices are in its buffer, in elements.
struct Matrices {
  std::int64_t offset = 0;
  std::int64_t lead = 0;  ///< from one row to the next, or if transposed, one column
  bool transposed = false;
  Extents batch_strides{};
};

/// Multiplies matrices of its first buffer by those of its second, into its third.
struct Matmul {
  DType dtype;  ///< of the operands. 16-bit floats, which only a GPU takes, give float32
  Extents batch;
  std::int64_t rows, inner, columns;
  Matrices a, b;
};

/// Where in its buffer an operand has this element of this one of the batch's products.
std::int64_t offset_of(const Matrices& x, const Extents& batch, std::int64_t product,
                       std::int64_t row, std::int64_t column);

/// Takes the views and reshapes that a BLAS can read off a matmul node's operands, and leaves their
/// offsets and strides in its attributes.
Node absorb_views(const Graph& graph, Node matmul);

/// The step for a node that `absorb_views` gave.
Matmul matmul_of(const Graph& graph, const Node& matmul);

}  // namespace weft::ir
