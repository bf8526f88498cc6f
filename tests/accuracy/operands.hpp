// Operands for measuring errors.
#pragma once

#include "tests/fuzz/exchange.hpp"

namespace weft::fuzz {

/// A vector of numbers of every size, dense where functions turn, vanish, overflow or underflow.
/// WEFT_TEST_SAMPLES sets how many.
Tensor random_operands(std::uint64_t seed, DType dtype, std::int64_t count);

}  // namespace weft::fuzz
