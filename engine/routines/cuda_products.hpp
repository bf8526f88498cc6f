// Matrix products as work for a GPU.
#pragma once

#include <cstddef>
#include <vector>

#include "ir/graph/matmul.hpp"
#include "runtime/cuda/command.hpp"

namespace weft::engine {

/// Adds the calls of cuBLAS that make the product: one, unless the batch has uneven strides.
void list_products(const ir::Matmul& matmul, const std::byte* a, const std::byte* b,
                   std::byte* result, std::vector<runtime::cuda::Command>& commands);

}  // namespace weft::engine
