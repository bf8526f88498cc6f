// Executables by the structure of their graphs, so that the passes run only on a miss.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "engine/eval/executable.hpp"

namespace weft::engine {

// Both are called with the graphs locked.

/// Null on a miss.
std::shared_ptr<const Executable> find_executable(std::span<const std::int64_t> key, Target target);

/// Forgets those that have not been found for a while, to stay under a fixed size.
void remember_executable(std::span<const std::int64_t> key,
                         std::shared_ptr<const Executable> executable);

}  // namespace weft::engine
