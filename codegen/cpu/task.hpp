// The one argument of a CPU kernel.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ir/kernel/kernel.hpp"

namespace weft::codegen {

/// A kernel that needs its threads to meet runs in phases.
enum class Phase : std::int64_t {
  main,     ///< writes the outputs
  partial,  ///< before that: one part's totals, counts, or private copy of a scatter's target
  carry,    ///< between the two, for one tile of a scan at a time and in order
};

/// A share of a kernel's work: a box of its grid, in one phase.
struct Task {
  const std::uint64_t* arguments;  ///< see Arguments
  const void* library;             ///< the math functions
  const void* stop;                ///< a word that is set to have loops end early, with any results
  std::byte* scratch_rows;         ///< this thread's scratch, as rows of `scratch_row_bytes`
  std::int64_t scratch_row_bytes;
  std::byte* shared;  ///< scratch that passes results from one phase to the next
  Phase phase;
  std::int64_t part, parts;  ///< which chunk of a reduction or scatter, or which share of a target
  std::uint64_t
      cache_mask;           ///< 0 if aligned vectors are to be stored past the cache, else all ones
  std::int64_t prefetches;  ///< 0 if all that the kernel touches is likely to be in the cache
  struct Range {
    std::int64_t begin, end;
  };
  std::array<Range, 32> box;  ///< for the axes that the schedule divides
};

/// Where each argument lies in `Task::arguments`. A buffer is its address, and a number its bits. A
/// check is the address of a word that starts as 0, and takes the greatest bad index as a uint64.
struct Arguments {
  explicit Arguments(const ir::Kernel& kernel)
      : numbers(static_cast<int>(kernel.buffers.size())),
        checks(numbers + kernel.numbers),
        sizes(checks + kernel.checks),
        count(sizes + kernel.sizes) {}

  int numbers, checks, sizes, count;
};

}  // namespace weft::codegen
