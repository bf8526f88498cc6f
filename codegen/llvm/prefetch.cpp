#include "codegen/llvm/prefetch.hpp"

#include <algorithm>

namespace weft::codegen {
namespace {

/// The hardware takes over once it has seen this much of a row.
constexpr std::int64_t most_bytes = 512, line = 64;

bool is_indirect(const ir::Kernel& kernel, ir::ValueId index, int axis) {
  const std::vector<bool> needed = ir::needed_by(kernel, std::span(&index, 1));
  bool indirect = false;
  for (ir::ValueId id = 0; id <= index; ++id) {
    if (!needed[id]) continue;
    if (kernel[id].folds() || kernel[id].code == ir::Code::search) return false;
    indirect = indirect || (kernel[id].code == ir::Code::load && ir::has(kernel[id].axes, axis));
  }
  return indirect;
}

}  // namespace

IndirectRows::IndirectRows(const Frame& frame, int axis, std::span<const ir::ValueId> targets) {
  const ir::Kernel& kernel = frame.kernel;
  const int across = frame.schedule.vector_axis;
  const Strides strides = strides_along(kernel, across);
  const auto consider = [&](int buffer, ir::ValueId index) {
    const bool in_reach = (kernel[index].axes & ~(kernel.path(axis) | ir::only(across))) == 0;
    if (in_reach && strides[index].is(1) && is_indirect(kernel, index, axis)) {
      rows_.push_back({buffer, index});
    }
  };
  const std::vector<bool> needed = ir::needed_by(kernel, targets);
  for (ir::ValueId id = 0; id < kernel.size(); ++id) {
    if (needed[id] && kernel[id].code == ir::Code::load)
      consider(kernel[id].slot, kernel[id].operands[0]);
  }
  if (kernel.action() == ir::Action::scatter && !kernel.chunked) {
    consider(kernel.effects[0].buffer, kernel.effects[0].index);
  }
}

void IndirectRows::prefetch(const Scope& later) const {
  const Frame& frame = later.frame();
  const Span columns = frame.span(frame.schedule.vector_axis);
  Scope start = later.at(frame.schedule.vector_axis, columns.begin);
  for (const Row& row : rows_) {
    const Pointer buffer = frame.buffer(row.buffer);
    const Pointer first = (buffer + start.get(row.index)).as(uint8);
    const Value bytes = (columns.end - columns.begin) * itemsize(buffer.dtype);
    if (std::int64_t known = 0; is_constant(bytes, &known)) {
      for (std::int64_t k = 0; k < std::min(known, most_bytes); k += line) (first + k).prefetch();
    } else {
      frame.builder.loop(0, min(bytes, most_bytes), line, [&](Value k) { (first + k).prefetch(); });
      (first + (min(bytes, most_bytes) - 1)).prefetch();
    }
  }
}

}  // namespace weft::codegen
