// The interface of the compiler module, which holds LLVM so that libweft need not.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <weft/export.hpp>

#include "target/cpu_target.hpp"

namespace weft::ir {
struct Step;
}

namespace weft::codegen {

/// The module's file, which lies beside libweft, and its one symbol.
inline constexpr const char* compiler_file = "libweft_llvm.so";
inline constexpr const char* compiler_symbol = "weft_compiler";

struct Compilation {
  std::vector<std::byte> image;   ///< flat and position-independent; empty after a failure
  std::string error;              ///< why it failed
  std::string llvm_ir, assembly;  ///< if listings were asked for
};

struct Compiler {
  /// Stays the first member in every release: nothing else may be used unless it matches.
  const char* build_hash;
  /// For a kernel, or a whole loop. Any number of threads may call this at once, each with a stack
  /// of some megabytes. Throws only std::bad_alloc.
  Compilation (*compile)(const ir::Step& step, CpuTarget target, bool with_listings);
  const char* llvm_version;
};

extern "C" WEFT_API const Compiler weft_compiler;

}  // namespace weft::codegen
