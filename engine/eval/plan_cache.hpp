// Executables by the structure of their graphs, so that the passes run only on a miss.
//
// The first few graphs of one structure each get a plan of their own. If more come, the numbers
// that have differed among them are taken for a loop's, and are left variable in later plans.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/eval/executable.hpp"

namespace weft::engine {

using KeyWords = std::span<const std::int64_t>;

// All are called with the graphs locked.

/// Null on a miss. Fills `sizes` if the plan was made for another graph.
std::shared_ptr<const Executable> find_executable(KeyWords key, Target target,
                                                  std::pmr::vector<std::int64_t>& sizes);

/// After a miss: for each word of the key, the variable that it is to move with. Empty if none.
std::vector<int> choose_variables(KeyWords key, Target target);

/// Forgets those that have not been found for a while, to stay under a fixed size.
void remember_executable(KeyWords key, std::vector<int> variables,
                         std::shared_ptr<const Executable> executable);

}  // namespace weft::engine
