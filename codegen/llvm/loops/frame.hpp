// What all of a kernel's loops share: its arguments, its task, and its scratch.
#pragma once

#include <cstddef>
#include <functional>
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

/// What a kernel is given, as in a Task.
struct Inputs {
  std::vector<Pointer> buffers{};
  std::function<Value(int slot, DType dtype)> number{};
  std::function<Pointer(int slot)> report{};  ///< the word that takes a check's bad indices
  std::vector<Value> sizes{};
  std::function<Span(int axis)> box{};  ///< null for the whole grid
  Pointer library{}, stop{}, shared{}, scratch_rows{};
  Value scratch_row_bytes{}, phase{}, part{}, parts{}, cache_mask{}, prefetches{};
  bool may_stream = true;  ///< false if `cache_mask` is known not to be 0
};

/// The address of a field of the Task that is the function's argument.
Pointer task_field(Builder& builder, std::size_t offset, DType dtype);

/// Loads a kernel's inputs from there.
Inputs inputs_in_task(Builder& builder, const ir::Kernel& kernel);

class Frame : public Inputs {
 public:
  Frame(Builder& builder, const ir::Kernel& kernel, Inputs inputs);

  /// Has the axis end there, if that is sooner.
  void limit(int axis, Value end);

  Value size(ir::Size size) const;
  Value extent(int axis) const { return extents_[axis]; }
  /// This task's part of a grid axis.
  Span span(int axis) const { return spans_[axis]; }
  Pointer buffer(int slot) const { return buffers[slot]; }

  /// The first of `count` rows of this thread's scratch that nothing else uses.
  Pointer take_scratch(int count, DType dtype);
  /// Where a row of a cached value is kept. A scope knows whether it holds the row of that place.
  struct Row {
    ir::ValueId value;
    Pointer scratch;
  };

  Builder& builder;
  const ir::Kernel& kernel;
  Schedule schedule;
  std::vector<Row> rows;

 private:
  std::vector<Value> extents_;
  std::vector<Span> spans_;
  int scratch_rows_taken_ = 0;
};

}  // namespace weft::codegen
