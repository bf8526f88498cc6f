// What compiling for the CPU and for a GPU have in common.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "runtime/digest.hpp"

namespace weft::engine {

/// Calls `work`, which does not throw, on up to `count` new threads, and waits for them. Compilers
/// recurse deeply, and the caller's own stack may be small.
void run_on_big_stacks(std::size_t count, std::function<void()> work);

/// Whether WEFT_DUMP names a folder.
bool is_dumping();

/// Writes one of a kernel's listings there, if so.
void dump(const runtime::Digest& key, std::string_view extension, std::string_view text);

}  // namespace weft::engine
