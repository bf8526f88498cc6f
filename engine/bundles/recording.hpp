// The graphs that this process has run, from which a bundle is made.
#pragma once

#include <filesystem>
#include <set>
#include <vector>

#include "ir/graph/graph.hpp"
#include "runtime/cache/digest.hpp"

namespace weft::engine {

struct Recorded {
  std::vector<ir::Graph> graphs;
  std::set<int> architectures;  ///< of the GPUs that any of them ran on
};

/// Keeps the graph, unless an earlier one had the same primitives and the same `kernels`. Also
/// appends it to the file that WEFT_RECORD names, for `weft bundle`. The CPU's architecture is 0.
void record(const ir::Graph& graph, const runtime::Digest& kernels, int architecture = 0);

/// Throws a ValueError if there were too many to keep.
Recorded recorded_graphs();

/// The graphs in a file that processes wrote under WEFT_RECORD. Throws an IOError.
Recorded read_recording(const std::filesystem::path& path);

}  // namespace weft::engine
