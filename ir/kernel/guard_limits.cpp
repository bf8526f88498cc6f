#include "ir/kernel/guard_limits.hpp"

#include <utility>

namespace weft::ir {
namespace {

class Guarder {
 public:
  explicit Guarder(const Kernel& kernel)
      : old_(kernel), result_(kernel), renamed_(kernel.size(), none) {}

  Kernel run() {
    result_.values.clear();
    for (Axis& axis : result_.axes) {
      if (axis.limit != none) copy_needed(needed_by(old_, axis.limit));
      axis.limit = none;
    }
    copy_needed(std::vector(old_.size(), true));
    for (Effect& effect : result_.effects) {
      for (ValueId* id : {&effect.value, &effect.index, &effect.guard}) rename(*id);
      if (effect.action == Action::scatter)
        effect.guard = inside(old_.path(old_.grid - 1), effect.guard);
    }
    return std::move(result_);
  }

 private:
  void rename(ValueId& id) const { id = id == none ? none : renamed_[id]; }

  void copy_needed(const std::vector<bool>& needed) {
    for (ValueId id = 0; id < old_.size(); ++id) {
      if (!needed[id] || renamed_[id] != none) continue;
      Value value = old_[id];
      for (ValueId& operand : value.operands) rename(operand);
      rename(value.guard);
      if (value.code == Code::load || value.code == Code::check)
        value.guard = inside(value.axes, value.guard);
      if (const ValueId taken = value.code == Code::reduce ? inside(only(value.slot), none) : none;
          taken != none) {
        const DType dtype = result_[value.operands[0]].dtype;
        const auto bits = static_cast<std::int64_t>(identity_bits(value.combine, dtype));
        const ValueId nothing = add({Code::constant, dtype, {}, none, {{bits}}});
        value.operands = {apply(Op::select, dtype, {taken, value.operands[0], nothing})};
      }
      renamed_[id] = add(std::move(value));
    }
  }

  /// `guard`, and that each of these axes is under its limit.
  ValueId inside(AxisSet axes, ValueId guard) {
    for (int axis = 0; axis < std::ssize(old_.axes); ++axis) {
      if (!has(axes, axis) || old_.axes[axis].limit == none) continue;
      const ValueId position = add({.code = Code::axis, .slot = axis, .axes = only(axis)});
      const ValueId under = apply(Op::less, bool_, {position, renamed_[old_.axes[axis].limit]});
      guard = guard == none ? under : apply(Op::bit_and, bool_, {guard, under});
    }
    return guard;
  }

  ValueId apply(Op op, DType dtype, std::vector<ValueId> operands) {
    Value value{
        .code = Code::elementwise, .dtype = dtype, .operands = std::move(operands), .op = op};
    for (const ValueId operand : value.operands) value.axes |= result_[operand].axes;
    return add(std::move(value));
  }

  ValueId add(Value value) {
    result_.values.push_back(std::move(value));
    return result_.size() - 1;
  }

  const Kernel& old_;
  Kernel result_;
  std::vector<ValueId> renamed_;
};

}  // namespace

Kernel guard_limits(const Kernel& kernel) { return Guarder(kernel).run(); }

}  // namespace weft::ir
