// Which elements of its buffers a kernel touches, over a part of its first axis.
#pragma once

#include <span>
#include <vector>

#include "ir/kernel/kernel.hpp"

namespace weft::ir {

/// From `first` to `last`, which may reach outside the buffer. It is empty if `first` is greater.
struct Footprint {
  std::int64_t first, last;
};

/// By buffer, for the points from `begin` to `end` along that axis, or for all if the grid has
/// none.
std::vector<Footprint> footprints_of(const Kernel& kernel, std::span<const std::int64_t> sizes,
                                     std::int64_t begin, std::int64_t end);

}  // namespace weft::ir
