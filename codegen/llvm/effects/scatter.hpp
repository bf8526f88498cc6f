// Scatters, in each of the ways that threads can share a target (see Sharing).
#pragma once

#include "codegen/llvm/loops/frame.hpp"

namespace weft::codegen {

void emit_scatter(Frame& frame);

}  // namespace weft::codegen
