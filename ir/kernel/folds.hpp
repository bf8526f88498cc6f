// The values of a kernel that give a reduction's or a scan's result.
//
// A partial sum may overflow where the whole does not. So a second sum runs beside a float sum,
// over the terms scaled down by a power of two, and stands in where the first is not finite. It is
// left out where it could change nothing, and a float32 scan runs in float64 instead.
#pragma once

#include <span>
#include <vector>

#include "ir/kernel/builder.hpp"

namespace weft::ir {

struct Folded {
  ValueId result;
  std::vector<ValueId> folds;  ///< the reductions or scans under it
};

/// For a reduction or a scan of `length` terms, with any combine that a graph's may have.
Folded add_fold(KernelBuilder& build, const Value& fold, Size length);

/// The same bits in plain arithmetic, for a short reduction or the start of a short scan.
ValueId add_unrolled(KernelBuilder& build, Code code, Combine combine,
                     std::span<const ValueId> terms, int lanes = 1);

}  // namespace weft::ir
