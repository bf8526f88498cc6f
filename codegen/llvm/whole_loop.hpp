// From a loop of small kernels to LLVM IR. See codegen/cpu/whole_loop.hpp.
#pragma once

#include "codegen/llvm/builder/builder.hpp"
#include "ir/plan/plan.hpp"

namespace weft::codegen {

/// Fills the builder's function.
void emit_whole_loop(Builder& builder, const ir::Step& step);

}  // namespace weft::codegen
