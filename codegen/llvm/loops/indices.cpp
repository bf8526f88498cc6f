#include "codegen/llvm/loops/indices.hpp"

#include "codegen/llvm/loops/access.hpp"

namespace weft::codegen {
namespace {

void report(Scope& scope, const ir::Value& check, Value index, Value bad) {
  const Pointer word = scope.frame().report(check.slot);
  // A bad index is never 0, since no limit is.
  const Value wide =
      convert(convert(index, ir::is_signed(index.type.dtype) ? int64 : uint64), uint64);
  const Pointer lanes = spill(select(bad, wide, 0));
  scope.builder().loop(0, bad.type.lanes,
                       [&](Value lane) { word.atomic_max((lanes + lane).load()); });
}

}  // namespace

Value emit_quotient(Scope& scope, const ir::Value& quotient) {
  const ir::ValueId operand = quotient.operands[0];
  const Value x = scope.get_index(operand, scope.index_dtype(operand));
  const Value bits = convert(x, unsigned_like(x.type.dtype));
  const auto size = [&](int k) { return convert(scope.frame().size(quotient.sizes[k]), uint64); };
  if (quotient.sizes[0].bound())
    return convert(bits / quotient.sizes[0].value.guess(), x.type.dtype);
  if (scope.kernel()[operand].narrow) {
    const Value multiplier = convert(convert(size(1), uint32), uint64);
    return convert(convert(bits, uint64) * multiplier >> size(2), x.type.dtype);
  }
  return convert(multiply_high(bits, splat(size(1), bits.type.lanes)) >> size(2), int64);
}

Value emit_below(Scope& scope, const ir::Value& below) {
  // The limit lies within the operand's range, or lowering would have left the test out.
  const Value x = scope.get_index(below.operands[0], scope.index_dtype(below.operands[0]));
  return x < convert(scope.frame().size(below.sizes[0]), x.type.dtype);
}

Value emit_check(Scope& scope, const ir::Value& check) {
  const Value given = scope.get(check.operands[0]);
  const bool in_32_bits = check.narrow && given.type.lanes > 1 && itemsize(given.type.dtype) <= 4;
  const DType dtype = in_32_bits ? int32 : int64;
  const Value index = convert(given, dtype);
  const auto size = [&](int k) { return convert(scope.frame().size(check.sizes[k]), dtype); };
  const auto outside = [&](Value x) {
    return convert(x, unsigned_like(x.type.dtype)) >= convert(size(1), unsigned_like(x.type.dtype));
  };

  // Most indices are neither negative nor bad, and pass with one comparison.
  const Variable result(index);
  const auto repair = [&] {
    const Value wrapped =
        ir::is_signed(given.type.dtype) ? select(index < 0, index + size(0), index) : index;
    const Value bad = outside(wrapped);
    result.set(select(bad, 0, wrapped));
    const bool varies = index.type.lanes > 1;
    Value live = check.guard != ir::none || varies ? scope.live(check.guard) : Value{};
    if (live && !varies) live = any(live);
    const Value reported = live ? bad & live : bad;
    scope.builder().when(any(reported), [&] { report(scope, check, given, reported); }, Likely::no);
  };
  if (check.guard != ir::none) scope.get(check.guard);  // outside the branch, for later uses
  scope.builder().when(any(outside(index)), repair, Likely::no);
  return result.get();
}

}  // namespace weft::codegen
