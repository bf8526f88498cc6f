// Division, comparison and checking of indices.
#pragma once

#include "codegen/llvm/loops/scope.hpp"

namespace weft::codegen {

Value emit_quotient(Scope& scope, const ir::Value& quotient);
Value emit_below(Scope& scope, const ir::Value& below);
Value emit_check(Scope& scope, const ir::Value& check);

}  // namespace weft::codegen
