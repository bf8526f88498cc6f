// What profilers are told: WEFT_TRACE's timeline, and WEFT_PERF's names for kernels.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "runtime/system/code.hpp"

namespace weft::runtime {

/// Whether WEFT_TRACE names a file. The first call starts it, or throws an IOError.
bool is_tracing();

/// Neither the name nor the category has a character that JSON would escape.
struct TraceEvent {
  const char* category;
  std::string name;
  std::string arguments;  ///< the members of a JSON object
};

using TraceClock = std::chrono::steady_clock;

/// Adds an event that ends now. The file is complete JSON after each, however the process ends.
/// One that cannot be written is dropped, since a kernel that has begun may not fail.
void trace(const TraceEvent& event, TraceClock::time_point start) noexcept;

/// Lists the code in the file where `perf report` looks for this process's generated functions.
void name_for_perf(const Code& code, std::string_view name);

}  // namespace weft::runtime
