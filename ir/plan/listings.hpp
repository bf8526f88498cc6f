// What the later passes gave, as text for a dump.
#pragma once

#include <string>

#include "ir/fusion/fuse.hpp"
#include "ir/passes/memory.hpp"

namespace weft::ir {

/// What each cluster stores, what it computes on the way, and why it ends there.
std::string print(const Fusion& fusion);
std::string print(const Memory& memory);

}  // namespace weft::ir
