#include "codegen/llvm/loops/frame.hpp"

#include <weft/error.hpp>

namespace weft::codegen {

Frame::Frame(Builder& builder, const ir::Kernel& kernel)
    : builder(builder),
      kernel(kernel),
      schedule(codegen::schedule(kernel, builder.target())),
      library(field(offsetof(Task, library), uint64).load_pointer(uint64)),
      shared(field(offsetof(Task, shared), uint64).load_pointer(uint8)),
      scratch_row_bytes(field(offsetof(Task, scratch_row_bytes), int64).load()),
      phase(field(offsetof(Task, phase), int64).load()),
      part(field(offsetof(Task, part), int64).load()),
      parts(field(offsetof(Task, parts), int64).load()),
      cache_mask(field(offsetof(Task, cache_mask), uint64).load()),
      prefetches(field(offsetof(Task, prefetches), int64).load() != 0),
      layout_(kernel),
      arguments_(field(offsetof(Task, arguments), uint64).load_pointer(int64)),
      scratch_rows_(field(offsetof(Task, scratch_rows), uint64).load_pointer(uint8)) {
  for (std::size_t slot = 0; slot < kernel.buffers.size(); ++slot) {
    buffers_.push_back((arguments_ + slot).load_pointer(kernel.buffers[slot]));
  }
  for (int k = 0; k < kernel.sizes; ++k)
    sizes_.push_back((arguments_ + (layout_.sizes + k)).load());
  const Pointer box = field(offsetof(Task, box), int64);
  for (int axis = 0; axis < kernel.grid; ++axis) {
    spans_.push_back(ir::has(schedule.divided, axis)
                         ? Span{(box + 2 * axis).load(), (box + (2 * axis + 1)).load()}
                         : Span{builder.index(0), extent(axis)});
  }
  for (const ir::ValueId id : schedule.cached)
    rows.push_back({id, take_scratch(1, kernel[id].dtype)});
}

Pointer Frame::field(std::size_t offset, DType dtype) const {
  return (builder.argument().as(uint8) + offset).as(dtype);
}

Value Frame::size(ir::Size size) const {
  return size.bound() ? builder.index(size.value) : sizes_[size.argument];
}

Value Frame::number(int slot, DType dtype) const {
  return (arguments_ + (layout_.numbers + slot)).as(dtype).load();
}

Pointer Frame::report(int slot) const {
  return (arguments_ + (layout_.checks + slot)).load_pointer(uint64);
}

Pointer Frame::take_scratch(int count, DType dtype) {
  const Pointer first = scratch_rows_ + scratch_row_bytes * scratch_rows_taken_;
  scratch_rows_taken_ += count;
  if (scratch_rows_taken_ > schedule.scratch_rows)
    throw InternalError("a kernel outgrew its scratch");
  return first.as(dtype);
}

}  // namespace weft::codegen
