// A kernel as text.
#pragma once

#include <string>

#include "ir/kernel/kernel.hpp"

namespace weft::ir {

/// Holds every field of the kernel, because the text is its identity in the kernel cache.
std::string print(const Kernel& kernel);

}  // namespace weft::ir
