#include "codegen/llvm/loops/reduce.hpp"

#include <algorithm>
#include <optional>

#include "codegen/llvm/loops/prefetch.hpp"
#include "codegen/llvm/loops/scan.hpp"

namespace weft::codegen {
namespace {

using ir::Combine;
using ir::ValueId;

/// How many rows ahead a reduction of gathered rows prefetches.
constexpr int rows_ahead_in_sum = 16;

/// A running result. Only `argmin` and `argmax` have a position.
struct State {
  Value value, position{};
};

Value beats(Combine combine, Value a, Value b) {
  if (a.type.dtype == bool_) return combine == Combine::argmin ? ~a & b : a & ~b;
  if (!ir::is_float(a.type.dtype)) return combine == Combine::argmin ? a < b : a > b;
  // True where `a` is NaN too, unless `b` is.
  return ~(combine == Combine::argmin ? a >= b : a <= b) &
         (b == b);  // NOLINT(misc-redundant-expression)
}

/// `interleaved` says that `b` may hold earlier elements than `a`, as another lane does.
State join(const Frame& frame, Combine combine, State a, State b, bool interleaved = false) {
  if (!a.position) return {codegen::join(frame, combine, a.value, b.value)};
  Value take = beats(combine, b.value, a.value);
  if (interleaved) take = take | (~beats(combine, a.value, b.value) & (b.position < a.position));
  return {select(take, b.value, a.value), select(take, b.position, a.position)};
}

/// The cells of one reduction at one level: in a block, in a chunk, or over all.
struct Accumulator {
  Cells value;
  std::optional<Cells> position;

  State get(Column column, Value slot = {}) const {
    return {value.get(column, slot), position ? position->get(column, slot) : Value{}};
  }
  void set(Column column, State state, Value slot = {}) const {
    value.set(column, state.value, slot);
    if (position) position->set(column, state.position, slot);
  }
};

/// Gives one sibling's result so far, for a vector of columns.
using Totals = std::function<State(std::size_t sibling, Column column)>;

class Reduction {
 public:
  Reduction(Scope& scope, const Siblings& siblings, const Columns& columns)
      : scope_(scope),
        frame_(scope.frame()),
        siblings_(siblings),
        columns_(columns),
        lead_(frame_.kernel[siblings.members[0]]),
        operands_(operands_of(frame_.kernel, siblings)),
        extent_(frame_.extent(lead_.slot)) {}

  /// Gives the final values to `deliver`.
  void run(const std::function<void(std::size_t sibling, Column column, Value result)>& deliver) {
    if (!lead_.split) prepare();
    const Totals totals = lead_.order.is_long ? whole() : block({frame_.builder.index(0), extent_});
    columns_.each([&](Column column) {
      for (std::size_t k = 0; k < count(); ++k) {
        const State state = totals(k, column);
        deliver(k, column, state.position ? state.position : convert(state.value, member(k).dtype));
      }
    });
  }

  void run_chunk() {
    const bool is_whole = frame_.kernel.axes[lead_.slot].limit == ir::none;
    frame_.builder.when(is_whole ? frame_.builder.constant({bool_}, 1) : frame_.part < chunks(),
                        [&] { keep_chunk(); });
  }

  void keep_chunk() {
    prepare();
    const Totals totals = chunk(frame_.part);
    columns_.each([&](Column column) {
      for (std::size_t k = 0; k < count(); ++k) {
        const State state = totals(k, column);
        partial(k, 0, frame_.part, column).store(state.value);
        if (state.position) partial(k, 1, frame_.part, column).store(state.position);
      }
    });
  }

  const std::set<ValueId>& filled() const { return scope_.filled; }

 private:
  std::size_t count() const { return siblings_.members.size(); }
  const ir::Value& member(std::size_t k) const { return frame_.kernel[siblings_.members[k]]; }
  DType element_dtype(std::size_t k) const { return frame_.kernel[operands_[k]].dtype; }
  DType wide_dtype(std::size_t k) const {
    return ir::wide_dtype(member(k).combine, element_dtype(k));
  }
  Value chunk_length() const { return frame_.size(lead_.sizes[0]); }
  Value chunks() const { return (extent_ + chunk_length() - 1) / chunk_length(); }

  void prepare() {
    scope_.hoist(operands_);
    begin_scans(scope_, lead_.slot, operands_, columns_);
  }

  /// An accumulator for each sibling, set to the identity.
  std::vector<Accumulator> start(const std::function<Cells(DType, int)>& make, bool wide,
                                 int slots) const {
    std::vector<Accumulator> result;
    for (std::size_t k = 0; k < count(); ++k) {
      Accumulator& x = result.emplace_back(
          Accumulator{make(wide ? wide_dtype(k) : element_dtype(k), slots), {}});
      if (ir::finds_position(member(k).combine)) x.position = make(wide ? int64 : int32, slots);
    }
    const auto reset = [&](Column column, Value slot) {
      for (std::size_t k = 0; k < count(); ++k) {
        const Value nothing = identity(frame_, member(k).combine, result[k].value.type().dtype);
        result[k].set(column, {nothing, frame_.builder.constant({wide ? int64 : int32}, 0)}, slot);
      }
    };
    columns_.each([&](Column column) {
      if (slots == 1) return reset(column, {});
      frame_.builder.loop(0, slots, [&](Value slot) { reset(column, slot); });
    });
    return result;
  }

  std::vector<Accumulator> start_in_columns(bool wide, int slots = 1) const {
    return start([&](DType dtype, int n) { return columns_.cells(dtype, n); }, wide, slots);
  }

  /// Joins, in the wide dtype, the totals of `count` parts.
  Totals sequence(Value parts, const std::function<Totals(Value part)>& run_part) {
    const std::vector<Accumulator> sums = start_in_columns(true);
    frame_.builder.loop(0, parts, [&](Value part) {
      const Totals totals = run_part(part);
      columns_.each([&](Column column) {
        for (std::size_t k = 0; k < count(); ++k) {
          State next = totals(k, column);
          next.value = convert(next.value, wide_dtype(k));
          sums[k].set(column, join(frame_, member(k).combine, sums[k].get(column), next));
        }
      });
    });
    return [sums](std::size_t k, Column column) { return sums[k].get(column); };
  }

  Totals whole() {
    return sequence(chunks(), [&](Value number) -> Totals {
      if (!lead_.split) return chunk(number);
      return [this, number](std::size_t k, Column column) {
        const auto read = [&](int field) {
          return partial(k, field, number, column).load(columns_.width());
        };
        return State{read(0), ir::finds_position(member(k).combine) ? read(1) : Value{}};
      };
    });
  }

  Totals chunk(Value number) {
    const Value begin = number * chunk_length(), end = min(begin + chunk_length(), extent_);
    const std::int64_t length = lead_.order.block();
    return sequence((end - begin + (length - 1)) / length, [&](Value k) {
      return block({begin + k * length, min(begin + k * length + length, end)});
    });
  }

  Totals block(Span span) {
    const bool along =
        siblings_.width > 0 && scope_.lanes().axis == ir::none && !columns_.is_tile();
    return [span, totals = along ? block_along(span) : block_across(span)](std::size_t k,
                                                                           Column column) {
      State state = totals(k, column);
      if (state.position) state.position = convert(state.position, int64) + span.begin;
      return state;
    };
  }

  Totals block_along(Span span) {
    const int width = siblings_.width, axis = lead_.slot;
    const auto make = [&](DType dtype, int) { return Cells(frame_, {dtype, width}, false); };
    const std::vector<Accumulator> sums = start(make, false, 1);
    emit_vector_loop(scope_, {axis, span, width, operands_}, [&](Scope& scope) {
      const Value position = convert(scope.position(axis) - span.begin, int32) +
                             frame_.builder.lane_numbers({int32, width});
      for (std::size_t k = 0; k < count(); ++k) {
        Value x = scope.get(operands_[k]);
        if (const Value active = scope.lanes().active) {
          x = select(active, x, identity(frame_, member(k).combine, x.type.dtype));
        }
        sums[k].set({}, join(frame_, member(k).combine, sums[k].get({}), {x, position}));
      }
    });
    return [this, sums](std::size_t k, Column) {
      State state = sums[k].get({});
      for (int half = state.value.type.lanes / 2; half > 0; half /= 2) {
        const auto part = [&](int first) {
          return State{slice(state.value, first, half),
                       state.position ? slice(state.position, first, half) : Value{}};
        };
        state = join(frame_, member(k).combine, part(0), part(half), true);
      }
      return state;
    };
  }

  // Slots stand in for the lanes of the order, since the vector's own lanes are other columns.
  Totals block_across(Span span) {
    bool exact = true;
    for (std::size_t k = 0; k < count(); ++k)
      exact = exact && ir::is_exact(member(k).combine, element_dtype(k));
    const int slots = exact ? 1 : lead_.order.lanes;
    const std::vector<Frame::Row> cached = fill_rows(span);
    const std::vector<Accumulator> sums = start_in_columns(false, slots);
    const auto take_rows = [&](Value step, int rows) {
      if (columns_.is_tile() || takes_whole_rows()) {
        IndirectRows(frame_, lead_.slot, operands_).prefetch([&] { return ahead_of(step); });
      }
      const Value slot = slots > 1 ? step & (slots - 1) : Value{};
      std::vector<Scope> row;
      for (int j = 0; j < rows; ++j) {
        row.push_back(scope_.at(lead_.slot, step + j));
        for (const auto& [id, scratch] : cached) row[j].bind(id, (scratch + step + j).load());
        row[j].hoist(operands_);
      }
      columns_.sweep(row[0], operands_, [&](Scope& first) {
        const Column column = columns_.is_tile() ? first.column : Column{};
        std::vector<Scope> later;
        for (int j = 1; j < rows; ++j) later.push_back(first.in_row(lead_.slot, row[j]));
        for (std::size_t k = 0; k < count(); ++k) {
          const Value term = first.get(operands_[k]);
          State state = sums[k].get(column, slot);
          for (int j = 0; j < rows; ++j) {
            const State next{j == 0 ? term : later[j - 1].get(operands_[k]),
                             convert(step + j - span.begin, int32)};
            state = join(frame_, member(k).combine, state, next);
          }
          sums[k].set(column, state, slot);
        }
      });
    };
    Value rest = span.begin;
    if (const int rows = columns_.is_tile() ? frame_.schedule.rows_in_sweep : 1; rows > 1) {
      rest = span.begin + ((span.end - span.begin) & -rows);
      frame_.builder.loop(span.begin, rest, rows, [&](Value step) { take_rows(step, rows); });
    }
    frame_.builder.loop(rest, span.end, [&](Value step) { take_rows(step, 1); });
    return [this, sums, slots](std::size_t k, Column column) {
      if (slots == 1) return sums[k].get(column);
      std::vector<State> states;
      for (int slot = 0; slot < slots; ++slot)
        states.push_back(sums[k].get(column, frame_.builder.index(slot)));
      for (int half = slots / 2; half > 0; half /= 2) {
        for (int i = 0; i < half; ++i)
          states[i] = join(frame_, member(k).combine, states[i], states[i + half], true);
      }
      return states[0];
    };
  }

  /// The cached rows that the operands read, which are computed now unless an earlier loop has.
  std::vector<Frame::Row> fill_rows(Span span) {
    const int axis = lead_.slot;
    const bool is_one_row = scope_.lanes().axis == ir::none && !frame_.schedule.columns;
    if (axis != frame_.schedule.vector_axis || !is_one_row) return {};
    std::vector<Frame::Row> rows = cached_rows(scope_, axis, operands_);
    std::vector<ValueId> values;
    for (const Frame::Row& row : rows) values.push_back(row.value);
    if (!std::ranges::all_of(values, [&](ValueId id) { return scope_.filled.contains(id); })) {
      emit_vector_loop(scope_, {axis, span, frame_.schedule.width, values}, [](Scope&) {});
    }
    const ir::Strides strides = ir::strides_along(frame_.kernel, axis);
    std::erase_if(rows, [&](const Frame::Row& row) { return !strides[row.value].varying(); });
    return rows;
  }

  bool takes_whole_rows() const {
    const Lanes& lanes = scope_.lanes();
    return lanes.axis == frame_.schedule.vector_axis && lanes.axis != ir::none &&
           frame_.kernel.axes[lanes.axis].extent.is(lanes.width);
  }

  // Looks on into the next result's rows, since a bag may have fewer than the distance ahead.
  Scope ahead_of(Value step) const {
    const Value ahead = step + rows_ahead_in_sum;
    const int outer = frame_.schedule.vector_axis - 1;
    if (outer == ir::none) return scope_.at(lead_.slot, min(ahead, extent_ - 1));
    const Value wraps = ahead >= extent_;
    const Value next =
        min(scope_.position(outer) + convert(wraps, int64), frame_.extent(outer) - 1);
    const Value later = select(wraps, min(ahead - extent_, step), ahead);
    return scope_.at(outer, next).at(lead_.slot, later);
  }

  /// Where a chunk's total is kept: field 0 is its value, and 1 its position.
  Pointer partial(std::size_t k, int field, Value chunk, Column column) const {
    int before = field;
    for (ValueId id = 0; id < siblings_.members[k]; ++id) {
      if (frame_.kernel[id].split) before += ir::finds_position(frame_.kernel[id].combine) ? 2 : 1;
    }
    const int grid = frame_.kernel.grid;
    const Value points = padded_points(frame_, grid);
    const Pointer table =
        (frame_.shared + chunks() * points * (8 * before)).as(field == 0 ? wide_dtype(k) : int64);
    return table + (chunk * points + columns_.offset(scope_, grid, column));
  }

  Scope scope_;
  Frame& frame_;
  const Siblings& siblings_;
  const Columns& columns_;
  const ir::Value& lead_;
  std::vector<ValueId> operands_;
  Value extent_;
};

}  // namespace

std::vector<ValueId> operands_of(const ir::Kernel& kernel, const Siblings& siblings) {
  std::vector<ValueId> operands;
  for (const ValueId id : siblings.members) operands.push_back(kernel[id].operands[0]);
  return operands;
}

Value emit_reduction(Scope& scope, ValueId id) {
  if (const auto done = scope.cells.find(id); done != scope.cells.end()) {
    return done->second.get(scope.column);
  }
  const Siblings& siblings = *std::ranges::find_if(
      scope.frame().schedule.reductions,
      [&](const Siblings& group) { return std::ranges::count(group.members, id) > 0; });
  // In this scope and not the reduction's own, so that they are at hand for what comes after.
  if (!scope.kernel()[id].split) scope.hoist(operands_of(scope.kernel(), siblings));
  Value wanted;
  const Columns columns = Columns::in_registers(scope, scope.kernel()[id].axes);
  Reduction reduction(scope, siblings, columns);
  reduction.run([&](std::size_t k, Column, Value result) {
    scope.bind(siblings.members[k], result);
    if (siblings.members[k] == id) wanted = result;
  });
  scope.filled = reduction.filled();
  return wanted;
}

void reduce_tile(Scope& scope, const Siblings& siblings) {
  const Columns columns = Columns::of_tile(scope.frame());
  std::vector<Cells> results;
  for (const ValueId id : siblings.members)
    results.push_back(columns.cells(scope.kernel()[id].dtype));
  Reduction(scope, siblings, columns).run([&](std::size_t k, Column column, Value result) {
    results[k].set(column, result);
  });
  for (std::size_t k = 0; k < results.size(); ++k)
    scope.cells.insert_or_assign(siblings.members[k], results[k]);
}

void reduce_chunk(Scope& scope, const Siblings& siblings, const Columns& columns) {
  Reduction(scope, siblings, columns).run_chunk();
}

}  // namespace weft::codegen
