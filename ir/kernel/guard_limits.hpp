// For a back end whose loops always run over a whole axis.
#pragma once

#include "ir/kernel/kernel.hpp"

namespace weft::ir {

/// The same kernel with no limits. Past one, it loads, checks, joins and scatters nothing.
Kernel guard_limits(const Kernel& kernel);

}  // namespace weft::ir
