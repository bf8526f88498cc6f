// Finds the machine code for kernels: in memory, else on disk, else from the compiler module.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "codegen/cpu/target.hpp"
#include "runtime/code.hpp"

namespace weft::ir {
struct Kernel;
}

namespace weft::engine {

/// This machine's level, or the lower one that WEFT_TARGET names.
codegen::Target cpu_target();

/// The table of math functions that kernels for `cpu_target` call.
const void* math_library();

/// The code for each kernel, in order. Kernels may repeat. Throws CompileError.
std::vector<std::shared_ptr<const runtime::Code>> load_cpu_kernels(
    std::span<const ir::Kernel* const> kernels);

}  // namespace weft::engine
