// Chooses the axes that a kernel's vectors run along, by what its accesses would cost.
#pragma once

#include <vector>

#include "ir/kernel/kernel.hpp"
#include "ir/kernel/strides.hpp"
#include "target/cpu_target.hpp"

namespace weft::codegen {

/// On any path of the tree of axes, only the outermost choice takes effect: under a vector loop, a
/// reduction is a plain loop with one accumulator in each lane.
struct Vectors {
  int axis = ir::none;    ///< of the grid
  ir::AxisSet along = 0;  ///< the axes of reductions that fill their vectors from their own axis
};

Vectors choose_vectors(const ir::Kernel& kernel, CpuTarget target);

/// Whether the reduction's order allows vectors along its axis.
bool may_run_along(const ir::Kernel& kernel, ir::ValueId reduction);

/// The lanes of a vector loop over this axis: enough to fill a register with the narrowest element
/// that it moves, short of spreading the widest over too many.
int width_along(const ir::Kernel& kernel, int axis, CpuTarget target);

/// The strides in the interior of a vector loop over this axis.
ir::Strides interior_strides(const ir::Kernel& kernel, int axis);

}  // namespace weft::codegen
