// The conditions under which a compiler can safely run inside the host's process.
#pragma once

#include <cstddef>
#include <functional>
#include <shared_mutex>

namespace weft::engine {

/// Throws OutOfMemory if a compiler would run short. That has to be found beforehand, since LLVM
/// does not survive every failed allocation.
void require_room_to_compile();

/// Calls `work`, which does not throw, on up to `count` new threads, and waits for them. Compilers
/// recurse deeply, and the caller's own stack may be small.
void run_on_big_stacks(std::size_t count, std::function<void()> work);

/// Makes `fork` wait while it lives. A child would otherwise inherit, from threads that it does not
/// have, the locks of the caches and those inside LLVM.
[[nodiscard]] std::shared_lock<std::shared_mutex> delay_fork();

}  // namespace weft::engine
