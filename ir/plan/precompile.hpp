// The kernels to compile in advance, so that a graph can later run at other sizes with no compiler.
#pragma once

#include <vector>

#include "ir/kernel/kernel.hpp"

namespace weft::ir {

/// The graph's own kernels; their any-size forms, in each order that other lengths would give their
/// reductions, scans and scatters; and all that its primitives may need when they run unfused. The
/// list has repeats.
std::vector<Kernel> kernels_to_precompile(Graph graph);

}  // namespace weft::ir
