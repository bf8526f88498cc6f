// Sorting on the CPU, which gains nothing from fusion and so is compiled ahead of time.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/dtype.hpp>

namespace weft::runtime {

/// Sorts each row of a row-major matrix: stably, with NaN last and -0 equal to 0.
struct SortJob {
  DType dtype;
  std::int64_t rows, length;
  bool positions;            ///< write the int64 positions that sort a row, not its values
  bool only_middle = false;  ///< only the one or two middle values and the last have to be right
};

/// The scratch that `sort` needs when it may use this many threads.
std::size_t sort_scratch_bytes(const SortJob& job, int threads);

/// Allocates nothing and does not throw. `in` and `out` may have any alignment, and do not overlap.
/// `scratch` is aligned as a Buffer is, and sized for the same number of threads.
void sort(const SortJob& job, int threads, const std::byte* in, std::byte* out, std::byte* scratch);

}  // namespace weft::runtime
