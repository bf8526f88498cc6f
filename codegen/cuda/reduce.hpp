// Reductions. They keep the order of ir/order.hpp, however their work is shared out.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "codegen/cuda/launches.hpp"
#include "codegen/cuda/scope.hpp"

namespace weft::codegen::cuda {

/// The threads that share a reduction: one for each of its lanes.
inline constexpr int team_threads = ir::Order::reduction_lanes;

/// Computes sibling reductions where they are used, with the scope's team if they have lanes.
void reduce_in_place(Scope& scope, const std::vector<ir::ValueId>& siblings);

/// A loop over a whole axis, whose steps are dealt round the scope's team.
void deal_axis(const Scope& scope, int axis, const std::function<void(Scope&)>& body);

/// Loads what the pass's reductions read along this axis into the team's registers, if it fits, so
/// that all loops over the row share one read of memory.
void load_row(Scope& scope, int axis);

/// An expression for a reduction that an earlier pass has stored.
std::string stored_reduction(const Scope& scope, ir::ValueId id);

/// A pass that stores reductions. If there are few, each is split into parts that run at once.
void write_reduction(const Pass& pass, Source& source);
void launch_reduction(const Pass& pass, Launches& launches);

}  // namespace weft::codegen::cuda
