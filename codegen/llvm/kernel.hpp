// From a kernel to LLVM IR.
#pragma once

#include "codegen/llvm/loops/frame.hpp"

namespace weft::codegen {

/// Fills the builder's function, whose argument is a Task (codegen/cpu/task.hpp).
void emit_kernel(Builder& builder, const ir::Kernel& kernel);

/// Adds a run of the kernel to the function.
void emit_kernel(Builder& builder, const ir::Kernel& kernel, Inputs inputs);

}  // namespace weft::codegen
