// Stands in for fusion where no kernel can be compiled: each primitive runs by itself.
#pragma once

#include "ir/fuse.hpp"
#include "ir/simplify.hpp"

namespace weft::ir {

/// Gives drafts that use only the kernels of ir/single_kernels.hpp, and compute the bits that fused
/// ones would. It adds a node to the graph for each draft to store, and points the image at those
/// that may outlive the evaluation.
Fusion unfuse(Simplified& simplified);

}  // namespace weft::ir
