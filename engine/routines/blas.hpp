// Matrix products through OpenBLAS, which is opened when the first large one is made.
#pragma once

#include <cstddef>

#include "ir/graph/matmul.hpp"

namespace weft::engine {

/// False if the device's BLAS is not installed, or if WEFT_BLAS is 0.
bool has_blas(int device);

/// Shares the product among Weft's own threads, each of which calls OpenBLAS for its part.
void multiply(const ir::Matmul& matmul, int threads, const std::byte* a, const std::byte* b,
              std::byte* result) noexcept;

}  // namespace weft::engine
