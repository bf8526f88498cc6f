// Gives each stored node a buffer, reusing those whose values are no longer needed.
#pragma once

#include <vector>

#include "ir/fusion/fuse.hpp"
#include "ir/passes/simplify.hpp"

namespace weft::ir {

struct Buffer {
  Dim bytes;
  NodeId input = none;  ///< whose memory it is, in the graph given; else it is to be allocated
};

/// A node of the graph given that is in a buffer when the plan has run.
struct Result {
  NodeId node;
  int buffer;
};

struct Memory {
  std::vector<Buffer> buffers;
  std::vector<int> buffer_of;  ///< for each stored node of the simplified graph
  std::vector<Result> results;
  std::vector<bool> idle;  ///< for each cluster: there is nothing to run, as for a copy onto itself
};

/// The results are the outputs, and every other stored node that the program can still reach.
/// An input is overwritten only if the program cannot reach it once the results have replaced the
/// graphs under them.
Memory plan_memory(const Graph& given, const Simplified& simplified, const Fusion& fusion);

}  // namespace weft::ir
