// Catches a malformed kernel before a back end sees it.
#pragma once

#include "ir/kernel/kernel.hpp"

namespace weft::ir {

/// Throws an InternalError that shows the kernel.
void verify(const Kernel& kernel);

}  // namespace weft::ir
