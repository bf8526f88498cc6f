// Prefetches rows that are found through an index array, which the hardware cannot foresee.
#pragma once

#include <span>
#include <vector>

#include "codegen/llvm/scope.hpp"

namespace weft::codegen {

/// The rows along the vector axis that change, by indirection, with each step of `axis`.
class IndirectRows {
 public:
  IndirectRows(const Frame& frame, int axis, std::span<const ir::ValueId> targets);

  bool empty() const { return rows_.empty(); }
  /// Asks for the rows of a later step, whose scope this is.
  void prefetch(const Scope& later) const;

 private:
  struct Row {
    int buffer;
    ir::ValueId index;
  };
  std::vector<Row> rows_;
};

}  // namespace weft::codegen
