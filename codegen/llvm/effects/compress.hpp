// Storing only the selected lanes of a vector.
#pragma once

#include "codegen/llvm/builder/builder.hpp"

namespace weft::codegen {

/// How many bits of an int64 are set.
Value count_bits(Value bits);

/// Stores the lanes whose bits are set in the int64 `bits`, one after the other and with no branch.
/// It may write anything after them, up to the length of the whole vector.
void store_selected(Pointer to, Value vector, Value bits);

/// The same in a loop, which writes nothing after them.
void store_one_by_one(Pointer to, Value vector, Value bits);

}  // namespace weft::codegen
