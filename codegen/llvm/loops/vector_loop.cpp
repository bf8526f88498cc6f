#include "codegen/llvm/loops/vector_loop.hpp"

#include <map>

#include <weft/error.hpp>

#include "codegen/llvm/loops/search.hpp"

namespace weft::codegen {
namespace {

using ir::Code;
using ir::ValueId;

class VectorLoopEmitter {
 public:
  VectorLoopEmitter(Scope& outer, const VectorLoop& loop, const Body& body)
      : outer_(outer),
        loop_(loop),
        body_(body),
        kernel_(outer.kernel()),
        builder_(outer.builder()) {
    if (outer.lanes().axis != ir::none) throw InternalError("a vector loop lies inside another");
    outer.hoist(loop.targets);
    missing_ = outer.missing(loop.targets);
    rows_ = cached_rows(outer, loop.axis, loop.targets);
    std::vector<bool> eligible(kernel_.size());
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      eligible[id] = missing_[id] && in_reach(id) && rows_.empty();
    }
    interior_ = ir::strides_within_piece(kernel_, loop.axis, eligible);
    general_ = ir::strides_along(kernel_, loop.axis);
  }

  void run() {
    if (interior_.pieces.empty() && !loop_.misalignment) {
      emit_whole();
    } else {
      emit_in_pieces();
    }
    for (const Frame::Row& row : rows_) outer_.filled.insert(row.value);
  }

 private:
  /// Whether the value can be computed from the loops around this one and its own position.
  bool in_reach(ValueId id) const {
    return (kernel_[id].axes & ~(outer_.open_axes() | ir::only(loop_.axis))) == 0;
  }

  void emit_body(Scope scope) const {
    // Lines are padded, so even a tail moves whole vectors. The loads come first, since a row that
    // is stored may be computed from them.
    for (const bool loads : {true, false}) {
      for (const auto& [id, scratch] : rows_) {
        if (!scope.stride(id).varying() || outer_.filled.contains(id) != loads) continue;
        const Pointer place = scratch + scope.position(loop_.axis);
        if (loads) {
          scope.bind(id, place.load(loop_.width));
        } else {
          place.store(scope.get(id));
        }
      }
    }
    body_(scope);
  }

  /// Runs whole vectors from `begin` to at most `limit`, and gives where they stop.
  Value emit_interior(const Scope& scope, Value begin, Value limit) const {
    const Value stop = begin + ((limit - begin) & -loop_.width);
    const Lanes lanes{loop_.axis, loop_.width, &interior_};
    scope.across(lanes, begin).for_main_case(loop_.targets, [&](const Scope& chosen) {
      builder_.loop(begin, stop, loop_.width,
                    [&](Value position) { emit_body(chosen.across(lanes, position)); });
    });
    return stop;
  }

  void emit_partial(const Scope& scope, const ir::Strides& strides, Value position,
                    Value count) const {
    if (loop_.scalar_tail) {
      return builder_.loop(position, position + count, [&](Value step) {
        Scope single = scope.at(loop_.axis, step);
        body_(single);
      });
    }
    const Value active = builder_.lane_numbers({int32, loop_.width}) < convert(count, int32);
    emit_body(scope.across({loop_.axis, loop_.width, &strides, count, active}, position));
  }

  void emit_whole() const {
    const auto [begin, end] = loop_.span;
    const Value stop = emit_interior(outer_, begin, end);
    const ir::Size extent = kernel_.axes[loop_.axis].extent;
    if (extent.bound() && extent.value % loop_.width == 0) return;
    builder_.when(stop < end, [&] { emit_partial(outer_, general_, stop, end - stop); });
  }

  void emit_in_pieces() const {
    const Variable next(loop_.span.begin);
    std::map<ValueId, Variable> floors;
    for (const ValueId id : interior_.pieces) {
      // A needle that depends on another piece may fall back when that piece ends.
      const bool rises = general_[kernel_[id].operands[0]].is(1);
      if (kernel_[id].code == Code::search && rises) floors.try_emplace(id, builder_.index(0));
    }
    builder_.repeat_while([&] { return next.get() < loop_.span.end; },
                          [&] { next.set(emit_piece(next.get(), floors)); });
  }

  /// Runs from `begin` to about the end of its piece, and gives where it stops.
  Value emit_piece(Value begin, const std::map<ValueId, Variable>& floors) const {
    Scope first = outer_.at(loop_.axis, begin), straddling = outer_;
    Value steps = convert(loop_.span.end - begin, uint64);
    for (const ValueId id : interior_.pieces) {
      if (const auto floor = floors.find(id); floor != floors.end()) {
        first.bind(id, search_onwards(first, kernel_[id], floor->second.get()));
        floor->second.set(straddling.floors[id] = first.get(id));
      }
      steps = min(steps, convert(steps_in_piece(first, id), uint64));
    }
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      if (missing_[id] && in_reach(id) && interior_[id].uniform()) first.get(id);
    }
    // One step alone is always a piece.
    const Value limit = begin + max(convert(steps, int64), 1);
    const Value skew = loop_.misalignment ? loop_.misalignment(first) : builder_.index(0);
    const Value stop = emit_interior(first, begin, select(skew == 0, limit, begin));
    const Value count = min((loop_.anchored ? loop_.span.end : limit) - stop, loop_.width - skew);
    builder_.when(stop < limit, [&] {
      emit_partial(loop_.anchored ? straddling : first, loop_.anchored ? general_ : interior_, stop,
                   count);
    });
    return select(stop < limit, stop + count, stop);
  }

  /// For how many steps from this one the value stays in its piece, as an unsigned number.
  Value steps_in_piece(Scope& scope, ValueId id) const {
    const ir::Value& value = kernel_[id];
    const Value x = scope.get(value.operands[0]), result = scope.get(id);
    const bool rises = interior_[value.operands[0]].is(1);
    constexpr std::int64_t for_ever = -1;
    if (value.code == Code::elementwise) {
      const Value limit = scope.get(value.operands[1]);
      return select(x <= limit, limit - x + 1, 0);
    }
    const Value size = scope.frame().size(value.sizes[0]);
    if (value.code == Code::quotient)
      return rises ? (result + 1) * size - x : x - result * size + 1;
    if (value.code == Code::below) {
      return rises ? select(result, size - x, for_ever) : select(result, for_ever, x - size + 1);
    }
    const Value entry = (scope.frame().buffer(value.slot) + min(result, size - 1)).load();
    return select(result < size, entry - x + (value.right ? 0 : 1), for_ever);
  }

  Scope& outer_;
  const VectorLoop& loop_;
  const Body& body_;
  const ir::Kernel& kernel_;
  Builder& builder_;
  std::vector<bool> missing_;
  std::vector<Frame::Row> rows_;
  ir::Strides interior_, general_;
};

}  // namespace

std::vector<Frame::Row> cached_rows(const Scope& outer, int axis,
                                    std::span<const ValueId> targets) {
  const std::vector<bool> missing = outer.missing(targets);
  std::vector<Frame::Row> rows;
  for (const Frame::Row& row : outer.frame().rows) {
    if (missing[row.value] && ir::deepest(outer.kernel()[row.value].axes) == axis)
      rows.push_back(row);
  }
  return rows;
}

void emit_vector_loop(Scope& outer, const VectorLoop& loop, const Body& body) {
  VectorLoopEmitter(outer, loop, body).run();
}

}  // namespace weft::codegen
