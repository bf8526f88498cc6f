// Memory for WEFT_GUARD. Sanitizers do not see generated code, but the processor does: a step past
// the guarded end of a block, or a use of it once it is freed, is a crash.
#pragma once

#include <cstddef>

#include "runtime/system/settings.hpp"

namespace weft::runtime {

/// Read apart from the other settings, which a host may still change after making an array.
Guard chosen_guard();

/// Filled with a pattern, so that nothing can rely on zeros. Null on failure.
std::byte* new_guarded(std::size_t bytes, Guard end);

void delete_guarded(std::byte* block, std::size_t bytes);

}  // namespace weft::runtime
