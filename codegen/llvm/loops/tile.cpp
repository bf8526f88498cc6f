#include "codegen/llvm/loops/tile.hpp"

namespace weft::codegen {
namespace {

Value padded_extent(const Frame& frame, int axis) {
  const int unit = axis == frame.schedule.vector_axis ? frame.schedule.width : 1;
  return (frame.extent(axis) + (unit - 1)) & -unit;
}

}  // namespace

Columns Columns::in_registers(const Scope& scope, ir::AxisSet axes) {
  return {scope.frame(), ir::has(axes, scope.lanes().axis) ? scope.lanes().width : 1, false};
}

Columns Columns::of_tile(Frame& frame) { return {frame, frame.schedule.width, true}; }

Cells Columns::cells(DType dtype, int slots) const {
  return {*frame_, {dtype, width_}, is_tile_, slots};
}

void Columns::each(const std::function<void(Column)>& body) const {
  if (!is_tile_) return body({});
  const auto [begin, end] = frame_->span(frame_->schedule.vector_axis);
  frame_->builder.loop(0, end - begin, width_, [&](Value offset) { body({offset, width_}); });
}

void Columns::sweep(Scope& scope, std::span<const ir::ValueId> targets, const Body& body) const {
  if (!is_tile_) return body(scope);
  const int axis = frame_->schedule.vector_axis;
  const Span span = frame_->span(axis);
  VectorLoop loop{axis, span, width_, targets};
  loop.scalar_tail = frame_->schedule.scalar_tail;
  emit_vector_loop(scope, loop, [&](Scope& inner) {
    inner.column = {inner.position(axis) - span.begin, inner.lanes().width};
    body(inner);
  });
}

Value Columns::offset(const Scope& scope, int axes, Column column) const {
  Value offset = frame_->builder.index(0);
  for (int axis = 0; axis < axes; ++axis) {
    const bool swept = is_tile_ && axis == frame_->schedule.vector_axis;
    const Value position = swept ? frame_->span(axis).begin + column.offset : scope.position(axis);
    offset = offset * padded_extent(*frame_, axis) + position;
  }
  return offset;
}

Value padded_points(const Frame& frame, int axes) {
  Value points = frame.builder.index(1);
  for (int axis = 0; axis < axes; ++axis) points = points * padded_extent(frame, axis);
  return points;
}

}  // namespace weft::codegen
