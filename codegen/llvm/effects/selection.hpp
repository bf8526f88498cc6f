// Mask selection: one kernel packs the mask into bits and counts them, and a second one compacts.
#pragma once

#include "codegen/llvm/loops/frame.hpp"

namespace weft::codegen {

/// Writes the bits of a task's blocks, and how many are set in each.
void emit_pack(Frame& frame);
/// Turns those counts into running totals.
void emit_pack_totals(Frame& frame);

/// Reads only the stored bits, never the mask, so it writes just as many elements as were counted.
void emit_compact(Frame& frame);

}  // namespace weft::codegen
