// The device library: CUDA C that generated kernels call.
//
// It is text, in parts that each start with a line `@name`. A source gets the parts whose names it
// mentions, and those that they mention in turn, so a part may use only the ones before it.
#pragma once

#include <string>
#include <string_view>

namespace weft::codegen::cuda {

/// The library's sections, in order.
extern const std::string_view arithmetic_library, team_library, memory_library, scan_library,
    sort_library;

/// `text`, after the parts that it needs.
std::string with_library(std::string_view text);

}  // namespace weft::codegen::cuda
