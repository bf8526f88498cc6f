#include "codegen/llvm/loops/prefetch.hpp"

#include <algorithm>

namespace weft::codegen {
namespace {

/// The hardware takes over once it has seen this much of a row.
constexpr std::int64_t most_bytes = 512, line = 64;
constexpr std::int64_t least_table_bytes = 1 << 20, elements_ahead = 48;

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

IndirectRows::IndirectRows(const Frame& frame, int axis, std::span<const ir::ValueId> targets)
    : frame_(frame) {
  const ir::Kernel& kernel = frame.kernel;
  const auto consider = [&](int buffer, ir::ValueId index) {
    const int inner = ir::deepest(kernel[index].axes);
    const int across = inner > axis ? inner : frame.schedule.vector_axis;
    if (across == ir::none || across == axis) return;
    const bool in_reach = (kernel[index].axes & ~(kernel.path(axis) | ir::only(across))) == 0;
    if (in_reach && ir::strides_along(kernel, across)[index].is(1) &&
        is_indirect(kernel, index, axis)) {
      rows_.push_back({buffer, index, across});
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

void IndirectRows::prefetch(const std::function<Scope()>& later) const {
  if (!rows_.empty()) frame_.builder.when(frame_.prefetches, [&] { prefetch_now(later()); });
}

void IndirectRows::prefetch_now(const Scope& later) const {
  const Frame& frame = frame_;
  for (const Row& row : rows_) {
    const Span columns = row.across < frame.kernel.grid
                             ? frame.span(row.across)
                             : Span{frame.builder.index(0), frame.extent(row.across)};
    Scope start = later.at(row.across, columns.begin);
    const Pointer buffer = frame.buffer(row.buffer);
    const Pointer first = (buffer + start.first(row.index)).as(uint8);
    const Value bytes = (columns.end - columns.begin) * itemsize(buffer.dtype);
    if (std::int64_t known = 0; is_constant(bytes, &known)) {
      for (std::int64_t k = 0; k < std::min(known, most_bytes); k += line) (first + k).prefetch();
    } else {
      frame.builder.loop(0, min(bytes, most_bytes), line, [&](Value k) { (first + k).prefetch(); });
      (first + (min(bytes, most_bytes) - 1)).prefetch();
    }
  }
}

void prefetch_gather(Scope& scope, const ir::Value& load) {
  const ir::Kernel& kernel = scope.kernel();
  const Frame& frame = scope.frame();
  const int axis = scope.lanes().axis, width = scope.lanes().width;
  const ir::Value& check = kernel[load.operands[0]];
  if (check.code != ir::Code::check || kernel.axes[axis].length < ir::Length::medium) return;
  const ir::Value& given = kernel[check.operands[0]];
  if (given.code != ir::Code::load || given.guard != ir::none ||
      !ir::strides_along(kernel, axis)[given.operands[0]].is(1)) {
    return;
  }
  const Pointer indices = frame.buffer(given.slot) + scope.first(given.operands[0]);
  // The indices go unchecked, since a prefetch may name any address.
  frame.builder.when(frame.size(check.sizes[1]) >= least_table_bytes / itemsize(load.dtype), [&] {
    const Pointer later =
        indices + min(frame.extent(axis) - width - scope.position(axis), elements_ahead);
    for (int lane = 0; lane < width; ++lane)
      (frame.buffer(load.slot) + (later + lane).load()).prefetch();
  });
}

}  // namespace weft::codegen
