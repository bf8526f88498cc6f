// Which of a kernel's reductions share a loop.
#pragma once

#include <vector>

#include "codegen/cpu/vectorise.hpp"

namespace weft::codegen {

/// Reductions that run in one loop.
struct Siblings {
  std::vector<ir::ValueId> members;
  int width = 0;  ///< of vectors along their axis, or 0 if they are never to use any
};

/// Each group comes after those that it reads.
std::vector<Siblings> group_reductions(const ir::Kernel& kernel, Vectors vectors, CpuTarget target,
                                       const std::vector<bool>& deferred);

}  // namespace weft::codegen
