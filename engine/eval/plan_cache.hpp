// Finished programs by the structure of their graphs, so that the passes run only on a miss.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "engine/backend/program.hpp"

namespace weft::engine {

// Both are called with the graphs locked.

/// Null on a miss, which a program for another number of threads is too.
std::shared_ptr<const Program> find_program(std::span<const std::int64_t> key, int threads);

/// Forgets programs that have not been found for a while, to stay under a fixed size.
void remember_program(std::span<const std::int64_t> key, std::shared_ptr<const Program> program);

}  // namespace weft::engine
