// Joins kernels that run over one domain and read the same memory, so that it is read once.
#pragma once

#include "ir/fusion/fuse.hpp"

namespace weft::ir {

/// Gives maps several outputs and puts sibling reductions in one loop. A value that was stored only
/// to be shared among kernels that are now one is no longer stored.
void join_siblings(const Graph& graph, Fusion& fusion);

}  // namespace weft::ir
