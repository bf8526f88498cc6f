// What all of a kernel's loops share: its arguments, its task, and its scratch.
#pragma once

#include <cstddef>
#include <vector>

#include "codegen/cpu/schedule.hpp"
#include "codegen/cpu/task.hpp"
#include "codegen/llvm/builder/builder.hpp"
#include "ir/kernel/kernel.hpp"

namespace weft::codegen {

/// A half-open range of int64 positions.
struct Span {
  Value begin, end;
};

/// Loads everything once, on entry to the function.
class Frame {
 public:
  Frame(Builder& builder, const ir::Kernel& kernel);

  Value size(ir::Size size) const;
  Value extent(int axis) const { return size(kernel.axes[axis].extent); }
  /// This task's part of a grid axis.
  Span span(int axis) const { return spans_[axis]; }
  Pointer buffer(int slot) const { return buffers_[slot]; }
  Value number(int slot, DType dtype) const;
  /// The word that takes a check's bad indices.
  Pointer report(int slot) const;

  /// The first of `count` rows of this thread's scratch that nothing else uses.
  Pointer take_scratch(int count, DType dtype);
  /// Where a row of a cached value is kept. A scope knows whether it holds the row of that place.
  struct Row {
    ir::ValueId value;
    Pointer scratch;
  };

  Builder& builder;
  const ir::Kernel& kernel;
  const Schedule schedule;
  Pointer library, shared;
  Value scratch_row_bytes, phase, part, parts, cache_mask, prefetches;
  std::vector<Row> rows;

 private:
  Pointer field(std::size_t offset, DType dtype) const;

  Arguments layout_;
  Pointer arguments_, scratch_rows_;
  std::vector<Pointer> buffers_;
  std::vector<Value> sizes_;
  std::vector<Span> spans_;
  int scratch_rows_taken_ = 0;
};

}  // namespace weft::codegen
