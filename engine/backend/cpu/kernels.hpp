// Finds the machine code for kernels: in memory, else in a bundle, else on disk, else from the
// compiler module.
#pragma once

#include <memory>
#include <shared_mutex>
#include <span>
#include <vector>

#include "codegen/cpu/target.hpp"
#include "runtime/cache/bundle.hpp"
#include "runtime/system/code.hpp"

namespace weft::ir {
struct Kernel;
}

namespace weft::engine {

struct LoadedKernels {
  std::vector<std::shared_ptr<const runtime::Code>> codes;  ///< for each kernel, in order
  runtime::Digest identity;                                 ///< of them all together
};

/// Kernels may repeat. Throws CompileError.
LoadedKernels load_cpu_kernels(std::span<const ir::Kernel* const> kernels, codegen::Target target);

/// The images for a bundle. This machine need not be able to run them.
runtime::Bundle::Images cpu_images(std::span<const ir::Kernel> kernels, codegen::Target target);

/// Makes `fork` wait while it lives. A child would otherwise inherit, from threads that it does not
/// have, the locks of the caches and those inside LLVM.
[[nodiscard]] std::shared_lock<std::shared_mutex> delay_fork();

}  // namespace weft::engine
