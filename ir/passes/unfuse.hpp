// Stands in for fusion where no kernel can be compiled: each primitive runs by itself.
#pragma once

#include "ir/fusion/fuse.hpp"
#include "ir/passes/simplify.hpp"

namespace weft::ir {

/// Gives clusters that use only the kernels of ir/passes/any_size.hpp, and compute the bits
/// that fused ones would. It adds a node to the graph for each cluster to store, and points the
/// image at those that may outlive the evaluation.
Fusion unfuse(Simplified& simplified);

}  // namespace weft::ir
