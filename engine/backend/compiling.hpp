// What compiling for the CPU and for a GPU have in common.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <weft/error.hpp>

#include "runtime/cache/digest.hpp"
#include "runtime/system/trace.hpp"

namespace weft::engine {

/// A kernel was found nowhere, and no compiler is at hand.
struct CompilerMissing : CompileError {
  using CompileError::CompileError;
};

/// The message for a kernel, whose IR is `text`, that can be neither found nor made.
std::string describe_miss(std::string_view target, std::string_view reason, std::string_view text);

/// The time now, once the timeline is open, so that opening it is no part of any event.
runtime::TraceClock::time_point start_event();

enum class Origin : std::uint8_t { bundle, disk, compiler };

/// Tells the counters and the timeline of a kernel that has been looked for since `start`.
void announce(std::string_view kind, const runtime::Digest& key, Origin origin,
              runtime::TraceClock::time_point start);

/// Throws OutOfMemory if a compiler would run short. That has to be found beforehand, since LLVM
/// does not survive every failed allocation.
void require_room_to_compile();

/// Calls `work`, which does not throw, on up to `count` new threads, and waits for them. Compilers
/// recurse deeply, and the caller's own stack may be small.
void run_on_big_stacks(std::size_t count, std::function<void()> work);

/// Whether WEFT_DUMP names a folder.
bool is_dumping();

/// Writes one of a kernel's listings there, if so.
void dump(const runtime::Digest& key, std::string_view extension, std::string_view text);

}  // namespace weft::engine
