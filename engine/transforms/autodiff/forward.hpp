// Forward mode: each array's tangent is made with it, and no history is kept.
#pragma once

#include <utility>
#include <vector>

#include <weft/gradients.hpp>

#include "engine/transforms/autodiff/differential.hpp"

namespace weft::transforms {

/// The outputs of `f` and their tangents. An input that has no tangent is a constant.
std::pair<Arrays, std::vector<MaybeDifferential>> push_forward(const Function& f, Arrays inputs,
                                                               Differentials tangents);

}  // namespace weft::transforms
