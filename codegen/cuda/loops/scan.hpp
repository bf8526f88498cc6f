// A pass that runs scans, with their producers and consumers.
#pragma once

#include <string>

#include "codegen/cuda/launch/launches.hpp"
#include "codegen/cuda/loops/scope.hpp"

namespace weft::codegen::cuda {

/// An expression for the element of a stored scan at the scope's point.
std::string stored_scan(const Scope& scope, ir::ValueId id);

void write_scan(const Pass& pass, Source& source);
void launch_scan(const Pass& pass, Launches& launches);

}  // namespace weft::codegen::cuda
