// Searches in a sorted table.
#pragma once

#include "codegen/llvm/loops/scope.hpp"

namespace weft::codegen {

Value emit_search(Scope& scope, ir::ValueId id);

/// Searches for a scalar needle whose result is at least `floor`, in time that grows with the
/// logarithm of the distance.
Value search_onwards(Scope& scope, const ir::Value& search, Value floor);

}  // namespace weft::codegen
