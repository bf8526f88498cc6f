// From a Builder's module to machine code.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "codegen/llvm/builder/builder.hpp"

namespace weft::codegen {

/// A function as text, for people to read.
struct Listings {
  std::string llvm_ir;  ///< after the IR passes
  std::string assembly;
};

/// Finishes the builder's function and gives it as a flat position-independent image, whose entry
/// is at offset 0. The builder is then spent. Throws CompileError, or InternalError for malformed
/// IR. Any number of threads may compile at once, each with a stack of some megabytes.
std::vector<std::byte> compile(Builder& builder, Listings* listings = nullptr);

}  // namespace weft::codegen
