// Counts how a launch uses global memory, for audit.py. WEFT_SIMULATOR_TRAFFIC names a folder for
// the kernels' sources, and these lines then go to standard output:
//
//     launch SOURCE ENTRY BLOCKS MOVED READS LINES
//     copy MOVED
//
// MOVED is the bytes of the 32-byte sectors read, and then of those written, each counted once.
// READS counts the read instructions of some blocks' warps, and LINES the 128-byte lines that each
// touched.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "tests/simulator/memory.hpp"
#include "tests/simulator/module.hpp"

namespace weft_simulator {

/// Lives for one launch, and prints its line at the end.
class Traffic {
 public:
  static bool is_counted();
  static void count_copy(std::size_t bytes);

  Traffic(const Kernel& kernel, unsigned blocks, std::span<const Allocation* const> reachable);
  Traffic(const Traffic&) = delete;
  Traffic& operator=(const Traffic&) = delete;
  ~Traffic();

 private:
  struct Region {
    Word start, bytes;
    std::vector<bool> sectors;  ///< two for each: read, and written
  };
  /// A block, a thread or a warp, and an instruction.
  using Site = std::tuple<unsigned, unsigned, const void*>;

  void hear(Word address, Word bytes, bool writes, const void* site);

  const Kernel& kernel_;
  unsigned blocks_;
  std::vector<Region> regions_;
  std::map<Site, int> turns_;  ///< how often a thread has read there
  std::map<std::pair<Site, int>, std::set<Word>>
      requests_;  ///< the lines that a warp reads at once
};

}  // namespace weft_simulator
