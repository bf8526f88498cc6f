// Builds a kernel's values, sharing equal ones and simplifying index arithmetic as it goes.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "ir/kernel/index.hpp"
#include "ir/kernel/kernel.hpp"

namespace weft::ir {

class KernelBuilder {
 public:
  /// An axis under `parent`. One with that parent, extent and limit is used again, so that the
  /// loops over a row all see the same values.
  int axis(Dim extent, int parent, ValueId limit = none);
  Index along(int axis);

  /// The value, or an equal one that is already there. `range` holds wherever it is used.
  ValueId add(Value value, Range range = {});
  ValueId constant(DType dtype, std::uint64_t bits);
  /// With 16-bit floats widened and rounded again, for ops that do not take them.
  ValueId elementwise(Op op, DType dtype, std::vector<ValueId> operands);
  ValueId cast(ValueId value, DType dtype);

  /// `a && b`, where `none` stands for true.
  ValueId both(ValueId a, ValueId b);
  ValueId below(const Index& index, Dim limit);

  ValueId value_of(const Index& index);
  /// A value as an index into `extent` elements, which it is wherever `guard` holds.
  Index index_of(ValueId value, Dim extent, ValueId guard);
  AxisSet axes_of(const Index& index) const;
  /// The same sum, in terms that are no sums themselves. It wraps, and its range may be unknown.
  Index expanded(const Index& index) const;
  Range range_of(ValueId value) const { return ranges_[value]; }
  bool is_true(ValueId value) const {
    return kernel[value].code == Code::constant && kernel[value].sizes[0].is(1);
  }

  /// Rounds down.
  Index divide(const Index& index, Dim divisor);
  Index remainder(const Index& index, Dim divisor);
  Point unravel(const Index& flat, const Extents& shape);

  /// Drops the values that no effect needs, and numbers the rest depth first. The order in which
  /// they were made depends on how the C++ compiler orders a call's arguments, and a bundle must
  /// serve every build. Gives each old value's new id, or `none`.
  std::vector<ValueId> prune();

  Kernel kernel;

 private:
  using Key = std::tuple<std::vector<ValueId>, Code, int, Op, Combine, DType, ValueId,
                         std::vector<Size>, Order, bool>;

  Index term(ValueId value) const { return {value, ranges_[value]}; }
  Index quotient(const Index& index, Dim divisor);
  ValueId decided(Op op, std::span<const ValueId> operands);

  std::map<Key, ValueId> known_;
  std::vector<Range> ranges_;
};

}  // namespace weft::ir
