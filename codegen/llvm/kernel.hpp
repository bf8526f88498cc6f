// From a kernel to LLVM IR.
#pragma once

#include "codegen/llvm/builder/builder.hpp"

namespace weft::ir {
struct Kernel;
}

namespace weft::codegen {

/// Fills the builder's function, whose argument is a Task (codegen/cpu/task.hpp).
void emit_kernel(Builder& builder, const ir::Kernel& kernel);

}  // namespace weft::codegen
