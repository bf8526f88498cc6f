// Matrix products through OpenBLAS or cuBLAS, each opened when its first large one is made.
#pragma once

#include <cstddef>
#include <vector>

#include "ir/matmul.hpp"
#include "runtime/cuda/command.hpp"

namespace weft::engine {

/// False if the device's BLAS is not installed, or if WEFT_BLAS is 0.
bool has_blas(int device);

/// Shares the product among Weft's own threads, each of which calls OpenBLAS for its part.
void multiply(const ir::Matmul& matmul, int threads, const std::byte* a, const std::byte* b,
              std::byte* result) noexcept;

/// Adds the calls of cuBLAS that make the product: one, unless the batch has uneven strides.
void list_products(const ir::Matmul& matmul, const std::byte* a, const std::byte* b,
                   std::byte* result, std::vector<runtime::cuda::Command>& commands);

}  // namespace weft::engine
