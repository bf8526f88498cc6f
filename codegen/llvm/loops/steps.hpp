// Loop kernels, in which each point of the grid takes steps of its own.
#pragma once

#include "codegen/llvm/loops/frame.hpp"

namespace weft::codegen {

void emit_steps(Frame& frame);

}  // namespace weft::codegen
