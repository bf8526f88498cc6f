#include "codegen/llvm/loops/search.hpp"

#include "codegen/llvm/loops/access.hpp"

namespace weft::codegen {
namespace {

/// Whether `a` sorts before `b`, with NaN last.
Value precedes(Value a, Value b) {
  if (a.type.dtype == bool_) return ~a & b;
  if (!ir::is_float(a.type.dtype)) return a < b;
  return (a < b) | ((b != b) & (a == a));  // NOLINT(misc-redundant-expression): tests for NaN
}

/// Whether the entry counts towards the needle's result.
Value counts(const ir::Value& search, Value entry, Value needle) {
  return search.right ? ~precedes(needle, entry) : precedes(entry, needle);
}

// Has no branch on the data, so the lanes' cache misses overlap.
Value bisect(Scope& scope, const ir::Value& search, Value needle, Value low, Value length) {
  const Pointer table = scope.frame().buffer(search.slot);
  const DType dtype = search.narrow && needle.type.lanes > 1 ? int32 : int64;
  const Variable base(splat(convert(low, dtype), needle.type.lanes)), left(length);
  scope.builder().repeat_while([&] { return left.get() > 0; },
                               [&] {
                                 const Value half = (left.get() + 1) >> 1;
                                 const Value next = base.get() + convert(half, dtype);
                                 const Value entry = gather(table + -1, next);
                                 base.set(select(counts(search, entry, needle), next, base.get()));
                                 left.set(left.get() - half);
                               });
  return base.get();
}

// The needles are consecutive, so few entries fall among them.
Value count_onwards(Scope& scope, const ir::Value& search, Value floor) {
  const Pointer table = scope.frame().buffer(search.slot);
  const Value length = scope.frame().size(search.sizes[0]);
  const Value needles = scope.get(search.operands[0]);
  const Value last = extract(needles, needles.type.lanes - 1);
  const Variable next(floor), result(splat(floor, needles.type.lanes));
  const auto entry = [&] { return (table + min(next.get(), length - 1)).load(); };
  scope.builder().repeat_while(
      [&] { return (next.get() < length) & counts(search, entry(), last); },
      [&] {
        result.set(result.get() + convert(counts(search, entry(), needles), int64));
        next.set(next.get() + 1);
      });
  return result.get();
}

}  // namespace

Value emit_search(Scope& scope, ir::ValueId id) {
  const ir::Value& search = scope.kernel()[id];
  const auto floor = scope.floors.find(id);
  if (floor != scope.floors.end() && scope.stride(search.operands[0]).is(1)) {
    return count_onwards(scope, search, floor->second);
  }
  return bisect(scope, search, scope.get(search.operands[0]), scope.builder().index(0),
                scope.frame().size(search.sizes[0]));
}

Value search_onwards(Scope& scope, const ir::Value& search, Value floor) {
  const Pointer table = scope.frame().buffer(search.slot);
  const Value length = scope.frame().size(search.sizes[0]);
  const Value needle = scope.get(search.operands[0]);
  const Variable low(floor), reach(scope.builder().index(1));
  const auto passes = [&] {
    const Value probe = low.get() + reach.get() - 1;
    return (probe < length) & counts(search, (table + min(probe, length - 1)).load(), needle);
  };
  scope.builder().repeat_while(passes, [&] {
    low.set(low.get() + reach.get());
    reach.set(reach.get() * 2);
  });
  return bisect(scope, search, needle, low.get(), min(reach.get() - 1, length - low.get()));
}

}  // namespace weft::codegen
