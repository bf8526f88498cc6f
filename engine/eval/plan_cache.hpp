// Executables by the structure of their graphs, so that the passes run only on a miss.
//
// The first few graphs of one structure each get a plan of their own. If more come, or if only
// their offsets differ, the numbers that have differed among them are taken for a loop's, and are
// left variable in later plans.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/eval/executable.hpp"
#include "engine/graph/inline_list.hpp"

namespace weft::engine {

using KeyWords = std::span<const std::int64_t>;
using Sizes = detail::InlineList<std::int64_t, 96>;

class CachedPlan {
 public:
  /// Plans and compiles. `variables` is empty, or has for each word the one that it moves with.
  CachedPlan(KeyWords key, Target target, const std::vector<int>& variables);

  /// Gives `sizes` for that graph if the plan has variables, and otherwise empties it.
  bool serves(KeyWords key, Target target, Sizes& sizes) const;

  const std::shared_ptr<const Executable> executable;

 private:
  std::vector<std::int64_t> key_;
  struct Moving {
    std::size_t word;
    int variable;
    bool leads;  ///< it is its variable's first
  };
  std::vector<Moving> moving_;
};

/// Looks among the plans that this thread has used lately, and takes no lock. Null on a miss.
std::shared_ptr<const Executable> recent_executable(KeyWords key, Target target, Sizes& sizes);

/// Looks among those of all threads, which are kept under a fixed size. Call it with no graph
/// locked.
std::shared_ptr<const CachedPlan> find_or_make_plan(KeyWords key, Target target);

}  // namespace weft::engine
