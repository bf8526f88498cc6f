// The hash behind random arrays, written out as integer operations that every back end has.
#pragma once

#include "ir/kernel/builder.hpp"

namespace weft::ir {

/// Threefry-2x32 with 20 rounds, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"
/// (2011). Key, counter and the uint64 result each hold the cipher's first word in their low half.
ValueId threefry(KernelBuilder& build, ValueId key, ValueId counter);

}  // namespace weft::ir
