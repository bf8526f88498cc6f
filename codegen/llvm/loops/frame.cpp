#include "codegen/llvm/loops/frame.hpp"

#include <weft/error.hpp>

namespace weft::codegen {

Pointer task_field(Builder& builder, std::size_t offset, DType dtype) {
  return (builder.argument().as(uint8) + offset).as(dtype);
}

Inputs inputs_in_task(Builder& builder, const ir::Kernel& kernel) {
  const auto word = [&](std::size_t offset, DType dtype = int64) {
    return task_field(builder, offset, dtype);
  };
  const Arguments layout(kernel);
  const Pointer arguments = word(offsetof(Task, arguments)).load_pointer(int64),
                box = word(offsetof(Task, box));
  Inputs inputs{
      .number = [=](int slot,
                    DType dtype) { return (arguments + (layout.numbers + slot)).as(dtype).load(); },
      .report = [=](int slot) { return (arguments + (layout.checks + slot)).load_pointer(uint64); },
      .box = [=](int axis) { return Span{(box + 2 * axis).load(), (box + (2 * axis + 1)).load()}; },
      .library = word(offsetof(Task, library)).load_pointer(uint64),
      .stop = word(offsetof(Task, stop)).load_pointer(uint64),
      .shared = word(offsetof(Task, shared)).load_pointer(uint8),
      .scratch_rows = word(offsetof(Task, scratch_rows)).load_pointer(uint8),
      .scratch_row_bytes = word(offsetof(Task, scratch_row_bytes)).load(),
      .phase = word(offsetof(Task, phase)).load(),
      .part = word(offsetof(Task, part)).load(),
      .parts = word(offsetof(Task, parts)).load(),
      .cache_mask = word(offsetof(Task, cache_mask), uint64).load(),
      .prefetches = word(offsetof(Task, prefetches)).load() != 0};
  for (std::size_t slot = 0; slot < kernel.buffers.size(); ++slot)
    inputs.buffers.push_back((arguments + slot).load_pointer(kernel.buffers[slot]));
  for (int k = 0; k < kernel.sizes; ++k)
    inputs.sizes.push_back((arguments + (layout.sizes + k)).load());
  return inputs;
}

Frame::Frame(Builder& builder, const ir::Kernel& kernel, Inputs inputs)
    : Inputs(std::move(inputs)),
      builder(builder),
      kernel(kernel),
      schedule(codegen::schedule(kernel, builder.target())) {
  schedule.may_stream = schedule.may_stream && may_stream;
  for (const ir::Axis& axis : kernel.axes) extents_.push_back(size(axis.extent));
  for (int axis = 0; axis < kernel.grid; ++axis)
    spans_.push_back(box && ir::has(schedule.divided, axis) ? box(axis)
                                                            : Span{builder.index(0), extent(axis)});
  for (const ir::ValueId id : schedule.cached)
    rows.push_back({id, take_scratch(1, kernel[id].dtype)});
}

void Frame::limit(int axis, Value end) {
  extents_[axis] = max(min(extents_[axis], end), 0);
  if (axis < kernel.grid) spans_[axis].end = max(min(spans_[axis].end, end), spans_[axis].begin);
}

Value Frame::size(ir::Size size) const {
  return size.bound() ? builder.index(size.value) : sizes[size.argument];
}

Pointer Frame::take_scratch(int count, DType dtype) {
  const Pointer first = scratch_rows + scratch_row_bytes * scratch_rows_taken_;
  scratch_rows_taken_ += count;
  if (scratch_rows_taken_ > schedule.scratch_rows)
    throw InternalError("a kernel outgrew its scratch");
  return first.as(dtype);
}

}  // namespace weft::codegen
