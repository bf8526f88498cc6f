#include "ir/kernel/folds.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>

namespace weft::ir {
namespace {

using Map = std::function<ValueId(ValueId)>;

ValueId real(KernelBuilder& build, DType dtype, double value) {
  return build.constant(dtype, dtype == float32
                                   ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                                   : std::bit_cast<std::uint64_t>(value));
}

bool is_never_negative(const Kernel& kernel, ValueId id) {
  const Value& value = kernel[id];
  if (value.code != Code::elementwise) return false;
  const auto of_operands = [&] {
    return std::ranges::all_of(value.operands,
                               [&](ValueId x) { return is_never_negative(kernel, x); });
  };
  switch (value.op) {
    case Op::abs:
    case Op::sqrt:
    case Op::exp:
    case Op::sigmoid:
    case Op::hypot: return true;
    case Op::multiply: return value.operands[0] == value.operands[1];
    case Op::cast: return kernel[value.operands[0]].dtype == bool_ || of_operands();
    default: return false;
  }
}

/// `join` folds the terms, after mapping each.
ValueId joined(KernelBuilder& build, Code code, Combine combine, std::span<const ValueId> terms,
               Size length, const std::function<ValueId(Combine, const Map&)>& join) {
  const DType dtype = build.kernel[terms[0]].dtype;
  const Map as_it_is = std::identity();
  const bool averages = combine == Combine::mean;
  if (!is_float(dtype) || (combine != Combine::add && !averages)) return join(combine, as_it_is);

  const auto apply = [&](Op op, ValueId x, ValueId y) {
    return build.elementwise(op, info(op).predicate ? bool_ : dtype, {x, y});
  };
  const auto total = [&](const Map& map) {
    const ValueId sum = join(Combine::add, map);
    if (code == Code::scan) return sum;
    // NumPy starts a sum from 0, so none is -0.
    const ValueId whole = apply(Op::add, sum, real(build, dtype, 0));
    if (!averages) return whole;
    const ValueId count = build.add({Code::affine, int64, {}, none, {length}});
    return apply(Op::divide, whole, build.cast(count, dtype));
  };
  const ValueId plain = total(as_it_is);
  const auto rises = [&](ValueId term) { return is_never_negative(build.kernel, term); };
  if (code == Code::scan && dtype == float32) return plain;
  if (!averages && (length.value <= 2 || std::ranges::all_of(terms, rises))) return plain;

  // A float32 sum passes to float64 within 2^16 terms. A larger factor would make more subnormals.
  const double factor = std::ldexp(1.0, dtype == float32 && !averages ? 16 : 48);
  const ValueId first = build.kernel.size();
  const ValueId shrunk =
      total([&](ValueId x) { return apply(Op::multiply, x, real(build, dtype, 1 / factor)); });
  const ValueId is_finite = apply(Op::less, build.elementwise(Op::abs, dtype, {plain}),
                                  real(build, dtype, std::numeric_limits<double>::infinity()));
  const ValueId result = build.elementwise(
      Op::select, dtype,
      {is_finite, plain, apply(Op::multiply, shrunk, real(build, dtype, factor))});
  for (Value& value : std::span(build.kernel.values).subspan(first)) value.rescues = true;
  return result;
}

}  // namespace

Folded add_fold(KernelBuilder& build, const Value& fold, Size length) {
  std::vector<ValueId> folds;
  const auto join = [&](Combine combine, const Map& map) {
    Value value = fold;
    value.combine = combine;
    value.operands = {map(fold.operands[0])};
    return folds.emplace_back(build.add(std::move(value)));
  };
  const ValueId result = joined(build, fold.code, fold.combine, fold.operands, length, join);
  return {result, std::move(folds)};
}

ValueId add_unrolled(KernelBuilder& build, Code code, Combine combine,
                     std::span<const ValueId> terms, int lanes) {
  const DType dtype = build.kernel[terms[0]].dtype;
  const auto join = [&](Combine step, const Map& map) {
    const DType working = code == Code::scan ? wide_dtype(step, dtype) : dtype;
    std::vector<ValueId> totals(lanes, none);
    const auto take = [&](ValueId& total, ValueId x) {
      total = total == none ? x : build.elementwise(op_of(step), working, {total, x});
    };
    for (std::size_t k = 0; k < terms.size(); ++k)
      take(totals[k % lanes], build.cast(map(terms[k]), working));
    for (int half = lanes / 2; half > 0; half /= 2) {
      for (int k = 0; k < half; ++k) take(totals[k], totals[k + half]);
    }
    return build.cast(totals[0], dtype);
  };
  return joined(build, code, combine, terms, {std::ssize(terms)}, join);
}

}  // namespace weft::ir
