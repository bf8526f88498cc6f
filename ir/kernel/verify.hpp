// Checks that a graph or a kernel is well formed, so that a faulty pass raises an InternalError
// rather than giving a wrong number.
#pragma once

#include "ir/graph/graph.hpp"
#include "ir/kernel/kernel.hpp"

namespace weft::ir {

void verify(const Graph& graph);
void verify(const Kernel& kernel);

}  // namespace weft::ir
