// From the checks that failed in a run to the IndexErrors of its results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory_resource>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/graph/node.hpp"
#include "ir/plan/plan.hpp"

namespace weft::engine {

class PendingChecks;

/// The error that reading an array raises, or else the run on a GPU that will tell if there is one.
struct DeferredError {
  std::exception_ptr error;
  PendingChecks* pending_checks = nullptr;
  std::size_t result = 0;  ///< of that run
};

/// The failure of results whose run threw this after it may have overwritten their inputs.
Failure lost_to(const std::exception& error) noexcept;

/// All the checks of a plan's graph in order, each with the node that it is or is in, and the
/// failures of its inputs.
using Sites = std::pmr::vector<std::pair<ir::NodeId, primitive::CheckSite>>;
using Inherited = std::pmr::vector<std::pair<ir::NodeId, Failure>>;

/// Gives each node the first failure under it, or leaves `by_node` empty if there is none at all.
/// `inherited` has been awaited, and `by_node` has room for every node.
void trace_failures(const ir::Plan& plan, std::span<const std::uint64_t> checks, const Sites& sites,
                    const Inherited& inherited, std::pmr::vector<Failure>& by_node) noexcept;

}  // namespace weft::engine
