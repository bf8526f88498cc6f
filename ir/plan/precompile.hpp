// The kernels to compile in advance, so that a graph can later run at other sizes with no compiler.
#pragma once

#include <vector>

#include "ir/kernel/kernel.hpp"

namespace weft::ir {

// Both lists have repeats.

/// The forms of the graph's kernels that serve other sizes, in each order that other lengths would
/// give their reductions, scans and scatters.
std::vector<Kernel> general_kernels(Graph graph);

/// Those, the graph's own kernels, and all that its primitives may need when they run unfused.
std::vector<Kernel> kernels_to_precompile(Graph graph);

}  // namespace weft::ir
