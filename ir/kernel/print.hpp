// Graphs and kernels as text.
#pragma once

#include <string>

#include "ir/graph/graph.hpp"
#include "ir/kernel/kernel.hpp"

namespace weft::ir {

/// What the node does, in a word or two: "exp", "reduce add".
std::string label(const Node& node);
/// "float32[3, 4]"
std::string type_of(const Node& node);

std::string print(const Graph& graph);

/// Holds every field of the kernel, because the text is its identity in the kernel cache.
std::string print(const Kernel& kernel);

}  // namespace weft::ir
