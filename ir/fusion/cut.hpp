// Why a node is stored in memory, and so ends a kernel.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ir/graph/graph.hpp"

namespace weft::ir {

enum class Cut : std::uint8_t {
  fused,  ///< not stored
  output,
  needs_memory,
  operand_in_memory,
  reads_target,
  limits_loop,
  too_large,
  repeated_fold,
  costly,
  shared,
  strided,
  slow_in_scan,
  few_results,
  small_result,
  out_of_order,
  second_scan,
  inside_selection,
  unfused,
};

/// The reason, as `explain` gives it.
std::string_view describe(Cut cut);

/// The cuts of a graph, by node.
struct Cuts {
  explicit Cuts(int nodes) : stored(nodes), reasons(nodes, Cut::fused) {}

  /// A node keeps the first reason that it is given.
  void store(NodeId id, Cut reason) {
    if (!stored[id]) reasons[id] = reason;
    stored[id] = true;
  }

  std::vector<bool> stored;
  std::vector<Cut> reasons;
};

}  // namespace weft::ir
