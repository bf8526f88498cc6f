// A pass that runs scans, with their producers and consumers.
#pragma once

#include <string>

#include "codegen/cuda/launches.hpp"
#include "codegen/cuda/scope.hpp"

namespace weft::codegen::cuda {

/// The scratch that look-back needs, zeroed: a ticket counter, and then a notice for each tile.
constexpr std::int64_t look_back_bytes(std::int64_t tiles) { return 16 * (tiles + 1); }

/// An expression for the element of a stored scan at the scope's point.
std::string stored_scan(const Scope& scope, ir::ValueId id);

void write_scan(const Pass& pass, Source& source);
void launch_scan(const Pass& pass, Launches& launches);

}  // namespace weft::codegen::cuda
