// Reductions, in the order that ir/graph/order.hpp lays down, whichever way the vectors run.
#pragma once

#include "codegen/llvm/loops/tile.hpp"

namespace weft::codegen {

/// Runs the reduction together with its siblings, or reads it if that was done for the whole tile.
Value emit_reduction(Scope& scope, ir::ValueId id);

/// Runs the siblings for every column of the tile, and leaves the results in `scope.cells`.
void reduce_tile(Scope& scope, const Siblings& siblings);

/// Runs this task's chunk of split siblings, and leaves its totals for the main phase.
void reduce_chunk(Scope& scope, const Siblings& siblings, const Columns& columns);

/// What the siblings read.
std::vector<ir::ValueId> operands_of(const ir::Kernel& kernel, const Siblings& siblings);

}  // namespace weft::codegen
