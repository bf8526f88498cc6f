#include "codegen/llvm/loops/cells.hpp"

#include <array>

#include "codegen/llvm/math/elementwise.hpp"

namespace weft::codegen {

Cells::Cells(Frame& frame, Type type, bool in_columns, int slots) : type_(type) {
  if (in_columns) {
    memory_ = frame.take_scratch(slots, type.dtype);
    slot_bytes_ = frame.scratch_row_bytes;
  } else if (slots > 1) {
    memory_ = frame.builder.stack(type.dtype, slots * type.lanes);
    slot_bytes_ = frame.builder.index(std::int64_t{type.lanes} * itemsize(type.dtype));
  } else {
    register_.emplace(splat(frame.builder.from_raw_bits(type.dtype, 0), type.lanes));
  }
}

Pointer Cells::address(Column column, Value slot) const {
  const Pointer scratch = slot ? (memory_.as(uint8) + slot * slot_bytes_).as(type_.dtype) : memory_;
  return column.offset ? scratch + column.offset : scratch;
}

Value Cells::get(Column column, Value slot) const {
  return register_ ? register_->get() : address(column, slot).load(lanes(column));
}

void Cells::set(Column column, Value value, Value slot) const {
  if (register_) return register_->set(value);
  address(column, slot).store(splat(value, lanes(column)));
}

Value identity(const Frame& frame, ir::Combine combine, DType dtype) {
  return frame.builder.from_raw_bits(dtype, ir::identity_bits(combine, dtype));
}

Value join(const Frame& frame, ir::Combine combine, Value earlier, Value later) {
  if (combine == ir::Combine::assign) return later;
  const auto cast = [&](Value x, DType dtype) {
    return emit_elementwise(ir::Op::cast, dtype, std::array{x}, frame.library);
  };
  const DType dtype = earlier.type.dtype;
  if (ir::is_half(dtype)) {
    return cast(join(frame, combine, cast(earlier, float32), cast(later, float32)), dtype);
  }
  return emit_elementwise(ir::op_of(combine), dtype, std::array{earlier, later}, frame.library);
}

}  // namespace weft::codegen
