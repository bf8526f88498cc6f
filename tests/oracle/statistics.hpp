// Reductions along one axis that give floats, with the leeway that their rounding needs.
#pragma once

#include "tests/oracle/tensor.hpp"

namespace weft::oracle {

enum class Statistic : std::uint8_t { softmax, mean, var, std, norm, logsumexp };

/// For an array that is not empty.
Tensor statistic(Statistic which, const Tensor& x, int axis);

}  // namespace weft::oracle
