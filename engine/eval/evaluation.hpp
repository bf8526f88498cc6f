// One evaluation, from a pending graph to values in its nodes.
#pragma once

#include <cstddef>
#include <span>

#include "engine/graph/walk.hpp"
#include "ir/plan/plan.hpp"

namespace weft::engine {

/// Evaluates the nodes that are still pending. An IndexError is left in the nodes it belongs to.
void compute(std::span<detail::Node* const> roots, Wanted wanted = Wanted::all);

/// Computes a pending node that nothing else refers to straight into `destination`, on its own
/// device, unless its graph reads that memory. Says whether it did.
bool compute_into(detail::Node& root, std::byte* destination);

/// The plan that `compute` would follow.
ir::Plan plan_for(std::span<detail::Node* const> roots);

}  // namespace weft::engine
