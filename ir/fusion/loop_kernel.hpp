// Puts a whole loop in one kernel, where each point of the grid can take all its steps by itself.
//
// A state's axes are then those of the grid, and a few short ones that are unrolled. It stays in
// registers, unless the steps only update it here and there: then each point has its own column of
// it in memory. A loop of a few numbers needs no grid at all.
#pragma once

#include <vector>

#include "ir/fusion/lower.hpp"

namespace weft::ir {

/// The kernels to run in turn, or none if the loop cannot be run so. The body is simplified.
std::vector<Lowered> lower_loop(const LoopBody& body, Dim most_steps, LoopTest test);

/// Whether a GPU's thread can hold such a kernel's state, the next one, and the work between them.
bool fits_gpu_registers(const Kernel& kernel);

}  // namespace weft::ir
