// Prefetches what is found through an index array, which the hardware cannot foresee.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "codegen/llvm/loops/scope.hpp"

namespace weft::codegen {

/// The rows that change, by indirection, with each step of `axis`.
class IndirectRows {
 public:
  IndirectRows(const Frame& frame, int axis, std::span<const ir::ValueId> targets);

  /// Asks for the rows of a later step, whose scope `later` gives.
  void prefetch(const std::function<Scope()>& later) const;

 private:
  struct Row {
    int buffer;
    ir::ValueId index;
    int across;  ///< the axis that it runs along
  };
  void prefetch_now(const Scope& later) const;

  const Frame& frame_;
  std::vector<Row> rows_;
};

/// For a whole vector of a gather from a large table: asks for the elements of a later vector, if
/// their indices lie ready in memory.
void prefetch_gather(Scope& scope, const ir::Value& load);

}  // namespace weft::codegen
