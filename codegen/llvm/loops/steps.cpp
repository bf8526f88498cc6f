#include "codegen/llvm/loops/steps.hpp"

#include "codegen/llvm/loops/access.hpp"
#include "codegen/llvm/loops/nest.hpp"

namespace weft::codegen {
namespace {

using ir::Action;
using ir::ValueId;

/// At the word that stops it, in a loop that has no test.
constexpr std::int64_t steps_between_looks = 4096;

/// The whole loop, for the lanes of a scope or for a tile of columns.
class Stepper {
 public:
  Stepper(Scope& scope, const Columns& columns)
      : scope_(scope), frame_(scope.frame()), kernel_(scope.kernel()), columns_(columns) {
    for (const ir::Effect& effect : kernel_.effects) {
      (effect.action == Action::carry    ? carries_
       : effect.action == Action::record ? records_
                                         : stores_)
          .push_back(effect);
    }
    for (const ir::Effect& carry : carries_) {
      const DType dtype = kernel_[carry.index].dtype;
      cells_.push_back(is_shared(carry) ? Cells(frame_, {dtype}, false) : columns.cells(dtype));
    }
  }

  void run() {
    Builder& builder = frame_.builder;
    start();
    scope_.hoist(kernel_.roots());
    const Value steps = frame_.extent(kernel_.loop_axis);
    const Variable step(builder.index(0));
    const auto is_due = [&] { return (step.get() < steps) & (frame_.stop.atomic_load() == 0); };
    if (kernel_.goes_on == ir::none) {
      builder.repeat_while(is_due, [&] {
        const Value end = step.get() + min(steps - step.get(), steps_between_looks);
        builder.loop(step.get(), end, [&](Value each) { take(each); });
        step.set(end);
      });
    } else {
      builder.repeat_while([&] { return is_due() & goes_on(); },
                           [&] { take(step.get()), step.set(step.get() + 1); });
    }
    finish();
  }

 private:
  bool is_shared(const ir::Effect& carry) const {
    return !ir::has(kernel_[carry.index].axes, frame_.schedule.vector_axis);
  }

  /// Gives the scope the states that are the same in all lanes, or else the others.
  void bind(Scope& scope, bool shared) const {
    for (std::size_t k = 0; k < carries_.size(); ++k) {
      if (is_shared(carries_[k]) == shared)
        scope.bind(carries_[k].index, cells_[k].get(shared ? Column{} : scope.column));
    }
  }

  /// Sets those states to the `values`, which are all computed first.
  void set(Scope& scope, bool shared, const std::function<ValueId(const ir::Effect&)>& source,
           const Builder::Body& meanwhile) const {
    std::vector<Value> values;
    for (const ir::Effect& carry : carries_)
      values.push_back(is_shared(carry) == shared ? scope.get(source(carry)) : Value{});
    meanwhile();
    for (std::size_t k = 0; k < carries_.size(); ++k) {
      if (values[k]) cells_[k].set(shared ? Column{} : scope.column, values[k]);
    }
  }

  void start() {
    const auto initial = [&](const ir::Effect& carry) { return kernel_[carry.index].operands[0]; };
    set(scope_, true, initial, [] {});
    columns_.sweep(scope_, {}, [&](Scope& scope) { set(scope, false, initial, [] {}); });
  }

  /// A bad index ends the loop, which might otherwise never end.
  Value goes_on() const {
    Scope scope = scope_.at(kernel_.loop_axis, frame_.builder.index(0));
    bind(scope, true), bind(scope, false);
    Value result = scope.get(kernel_.goes_on);
    if (result.type.lanes > 1 && scope.lanes().active) result = result & scope.lanes().active;
    result = any(result);
    for (int check = 0; check < kernel_.checks; ++check)
      result = result & (frame_.report(check).load() == 0);
    return result;
  }

  void take(Value step) const {
    Scope row = scope_.at(kernel_.loop_axis, step);
    bind(row, true);
    const auto next = [](const ir::Effect& carry) { return carry.value; };
    const auto sweep = [&](Scope& scope) {
      bind(scope, false);
      std::vector<Value> values;
      for (const ir::Effect& record : records_)
        values.push_back(splat(scope.get(record.value), scope.lanes().width)),
            scope.get(record.index);
      set(scope, false, next, [&] {
        for (std::size_t k = 0; k < records_.size(); ++k) store_one(scope, records_[k], values[k]);
      });
    };
    set(row, true, next, [&] { columns_.sweep(row, kernel_.roots(), sweep); });
  }

  void finish() const {
    Scope last = scope_.at(kernel_.loop_axis, frame_.builder.index(0));
    bind(last, true);
    columns_.sweep(last, {}, [&](Scope& scope) {
      bind(scope, false);
      std::vector<Value> values;
      for (const ir::Effect& store : stores_)
        values.push_back(splat(scope.get(store.value), scope.lanes().width));
      store_values(scope, stores_, values);
    });
  }

  Scope& scope_;
  Frame& frame_;
  const ir::Kernel& kernel_;
  const Columns& columns_;
  std::vector<ir::Effect> carries_, records_, stores_;
  std::vector<Cells> cells_;  ///< for each carry
};

}  // namespace

void emit_steps(Frame& frame) {
  Nest nest;
  nest.body = [](Scope& scope) {
    Stepper(scope, Columns::in_registers(scope, ~ir::AxisSet{0})).run();
  };
  nest.tile = [&](Scope& scope) { Stepper(scope, Columns::of_tile(frame)).run(); };
  emit_nest(frame, nest);
}

}  // namespace weft::codegen
