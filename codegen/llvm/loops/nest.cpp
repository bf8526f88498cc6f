#include "codegen/llvm/loops/nest.hpp"

#include "codegen/llvm/loops/prefetch.hpp"
#include "codegen/llvm/loops/reduce.hpp"
#include "codegen/llvm/loops/scan.hpp"

namespace weft::codegen {
namespace {

constexpr int most_choices_ahead = 2;
constexpr std::int64_t strip_rows = 32;
/// Outside the cache a strip is shorter, or the hardware would not see one stream to prefetch.
constexpr std::int64_t far_strip_bytes = 768;

class NestEmitter {
 public:
  NestEmitter(Frame& frame, const Nest& nest)
      : frame_(frame), kernel_(frame.kernel), schedule_(frame.schedule), nest_(nest) {}

  void emit_from(int axis, Scope scope) const {
    if (axis == kernel_.grid) return nest_.body(scope);
    scope.hoist(nest_.targets);
    const auto inner = [&](const Scope& step) { emit_from(axis + 1, step); };
    if (axis == nest_.custom.axis) return nest_.custom.loop(scope, inner);
    if (axis == schedule_.vector_axis && schedule_.columns) return emit_columns(scope);
    if (axis + 1 == schedule_.vector_axis && schedule_.in_strips) return emit_strips(scope, axis);
    with_scans(scope, axis, Columns::in_registers(scope, kernel_.path(axis)), [&] {
      if (axis == schedule_.vector_axis) {
        emit_vector_loop(scope, vector_loop(), inner);
      } else {
        emit_steps(scope, axis, inner);
      }
    });
  }

 private:
  void with_scans(Scope& scope, int axis, const Columns& columns, const Builder::Body& loop) const {
    if (axis != kernel_.scan_axis()) return loop();
    begin_scans(scope, axis, nest_.targets, columns);
    if (nest_.before_scan) nest_.before_scan(scope, columns);
    loop();
    if (nest_.after_scan) nest_.after_scan(scope, columns);
  }

  void emit_steps(const Scope& scope, int axis,
                  const std::function<void(const Scope&)>& inner) const {
    const Span span = frame_.span(axis);
    frame_.builder.loop(span.begin, span.end, [&](Value step) {
      if (scope.lanes().axis == ir::none && !schedule_.columns) {
        IndirectRows(frame_, axis, nest_.targets).prefetch([&] {
          return scope.at(axis, min(step + rows_ahead, span.end - 1));
        });
      }
      inner(scope.at(axis, step));
    });
  }

  void emit_strips(Scope& scope, int axis) const {
    const Span span = frame_.span(axis);
    const Value row_bytes =
        frame_.extent(axis + 1) * itemsize(kernel_.buffers[kernel_.effects[0].buffer]);
    const Value few = min(far_strip_bytes / max(row_bytes, 1) + 1, strip_rows);
    const Value rows = select(frame_.prefetches, few, strip_rows);
    frame_.builder.loop(span.begin, span.end, rows, [&](Value first) {
      const Value end = min(first + rows, span.end);
      Scope strip = scope;
      emit_vector_loop(strip, vector_loop(), [&](Scope& columns) {
        columns.hoist(nest_.targets);
        // This loop is so short that a concatenation's branches would be most of it.
        columns.for_each_case(nest_.targets, most_choices_ahead, [&](const Scope& chosen) {
          frame_.builder.loop(first, end, [&](Value row) {
            Scope point = chosen.at(axis, row);
            nest_.body(point);
          });
        });
      });
    });
  }

  VectorLoop vector_loop() const {
    const int axis = schedule_.vector_axis;
    VectorLoop loop{axis, frame_.span(axis), schedule_.width, nest_.targets};
    loop.anchored = kernel_.has(ir::Code::reduce) || kernel_.has(ir::Code::scan);
    loop.scalar_tail = schedule_.scalar_tail;
    // Rows of an odd length and pieces start anywhere, and are streamed from an aligned address on.
    const bool drifts = axis > 0 || !interior_strides(kernel_, axis).pieces.empty();
    if (schedule_.may_stream && !loop.anchored && drifts && axis == kernel_.grid - 1 &&
        !kernel_.axes[axis].extent.bound() && kernel_.axes[axis].length >= ir::Length::medium) {
      loop.misalignment = [this](Scope& scope) {
        const ir::Effect& effect = kernel_.effects[0];
        const Pointer to = frame_.buffer(effect.buffer) + scope.get(effect.index);
        const Value skew =
            convert(to.address() / itemsize(to.dtype), int64) & (schedule_.width - 1);
        return select(frame_.cache_mask == 0, skew, 0);
      };
    }
    return loop;
  }

  void emit_columns(Scope& scope) const {
    const int axis = schedule_.vector_axis;
    for (const Siblings& siblings : schedule_.reductions) {
      const ir::ValueId lead = siblings.members[0];
      if (ir::deepest(kernel_[lead].axes) == axis && scope.missing(nest_.targets)[lead]) {
        reduce_tile(scope, siblings);
      }
    }
    if (nest_.tile) return nest_.tile(scope);
    const Columns columns = Columns::of_tile(frame_);
    if (axis == kernel_.grid - 1) {
      return with_scans(scope, axis, Columns::in_registers(scope, kernel_.path(axis)),
                        [&] { columns.sweep(scope, nest_.targets, nest_.body); });
    }
    with_scans(scope, axis + 1, columns, [&] {
      emit_steps(scope, axis + 1,
                 [&](Scope row) { columns.sweep(row, nest_.targets, nest_.body); });
    });
  }

  Frame& frame_;
  const ir::Kernel& kernel_;
  const Schedule& schedule_;
  const Nest& nest_;
};

}  // namespace

void emit_nest(Frame& frame, const Nest& nest) {
  NestEmitter(frame, nest).emit_from(0, Scope(frame));
}

}  // namespace weft::codegen
