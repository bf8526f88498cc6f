// The graphs that this process has run, from which a bundle is made.
#pragma once

#include <filesystem>
#include <vector>

#include "ir/graph.hpp"
#include "runtime/digest.hpp"

namespace weft::engine {

/// Keeps the graph, unless an earlier one had the same primitives and the same `kernels`. Also
/// appends it to the file that WEFT_RECORD names, for `weft bundle`.
void record(const ir::Graph& graph, const runtime::Digest& kernels);

/// Throws a ValueError if there were too many to keep.
std::vector<ir::Graph> recorded_graphs();

/// The graphs in a file that processes wrote under WEFT_RECORD. Throws an IOError.
std::vector<ir::Graph> read_recording(const std::filesystem::path& path);

}  // namespace weft::engine
