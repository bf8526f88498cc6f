// Finds where work can stop short of an axis's end.
//
// An axis whose length is known only at run time has its greatest extent in the graph, and a mask
// `iota < length`. That alone gives the right values. But a reduction of `select(mask, x,
// identity)` and a scatter under the mask have nothing to do past the length, nor has what only
// they read.
#pragma once

#include "ir/passes/simplify.hpp"

namespace weft::ir {

/// Sets the simplified graph's `limits`.
void trim(const Graph& given, Simplified& simplified);

}  // namespace weft::ir
