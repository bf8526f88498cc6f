// Reductions.
//
// Their order follows from the ir::Order and the length alone, however the work is shared out, but
// is not the CPU's. A reduction with lanes distributes runs of four elements over 32 accumulators,
// and one without has a single accumulator. A long reduction does so for each piece, of 512 or 128
// elements, and joins the pieces in the wide dtype. Accumulators, and pieces, are joined in a
// binary tree of neighbours, so any aligned power of two of them can be joined apart from the rest.
#pragma once

#include <string>
#include <vector>

#include "codegen/cuda/launch/launches.hpp"
#include "codegen/cuda/loops/scope.hpp"

namespace weft::codegen::cuda {

/// Computes sibling reductions where they are used, with the scope's team if it shares them.
void reduce_in_place(Scope& scope, const std::vector<ir::ValueId>& siblings);

/// An expression for a reduction that an earlier pass has stored.
std::string stored_reduction(const Scope& scope, ir::ValueId id);

/// A pass that stores reductions. A long one is split into parts that run at once.
void write_reduction(const Pass& pass, Source& source);
void launch_reduction(const Pass& pass, Launches& launches);

}  // namespace weft::codegen::cuda
