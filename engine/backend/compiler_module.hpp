// Opens the module that holds LLVM.
#pragma once

#include "codegen/cpu/compiler.hpp"

namespace weft::engine {

/// The compiler in the module beside libweft, opened on the first call. Throws a CompileError if
/// WEFT_COMPILE forbids it, or if the module is missing or from another build; or OutOfMemory.
const codegen::Compiler& open_compiler();

}  // namespace weft::engine
