// Operators and conversions on Values.
#include <algorithm>
#include <optional>
#include <utility>

#include <weft/error.hpp>

#include "codegen/llvm/builder/basics.hpp"
#include "codegen/llvm/builder/state.hpp"

namespace weft::codegen {
namespace {

using detail::is_float;
using detail::is_half;
using detail::is_signed;

/// Gives both sides one type.
std::pair<Value, Value> unify(std::string_view name, const Term& a, const Term& b) {
  const Value model = a.value ? a.value : b.value;
  if (!model) throw InternalError("code generation: " + std::string(name) + " needs a Value");
  const Value x = resolve(*model.builder, a, model.type.dtype);
  const Value y = resolve(*model.builder, b, model.type.dtype);
  if (x.type.dtype != y.type.dtype ||
      (x.type.lanes != y.type.lanes && x.type.lanes != 1 && y.type.lanes != 1)) {
    misuse(name, {x.type, y.type});
  }
  const int lanes = std::max(x.type.lanes, y.type.lanes);
  return {splat(x, lanes), splat(y, lanes)};
}

/// One operator's instruction for each kind of dtype.
struct Operator {
  std::string_view name;
  LLVMOpcode for_signed;
  LLVMOpcode for_unsigned;
  std::optional<LLVMOpcode> for_floats{};
  bool takes_bool = false;
  bool commutes = false;
  std::optional<int> identity{};   ///< on the right, for integers
  std::optional<int> absorbing{};  ///< likewise
};

std::optional<Value> fold(const Operator& op, Value x, Value y) {
  if (op.identity && is_known(y, *op.identity)) return x;
  if (op.absorbing && is_known(y, *op.absorbing)) return y;
  return std::nullopt;
}

Value apply(const Operator& op, const Term& a, const Term& b) {
  const auto [x, y] = unify(op.name, a, b);
  const DType dtype = x.type.dtype;
  LLVMOpcode opcode = is_signed(dtype) ? op.for_signed : op.for_unsigned;
  if (is_float(dtype)) {
    if (is_half(dtype) || !op.for_floats) misuse(op.name, {x.type});
    opcode = *op.for_floats;
  } else {
    if (dtype == bool_ && !op.takes_bool) misuse(op.name, {x.type});
    if (const auto folded = fold(op, x, y)) return *folded;
    if (const auto folded = op.commutes ? fold(op, y, x) : std::nullopt) return *folded;
  }
  return {x.builder, LLVMBuildBinOp(state_of(x).code.get(), opcode, x.raw, y.raw, ""), x.type};
}

Value apply_bitwise(std::string_view name, LLVMOpcode opcode, int identity,
                    std::optional<int> absorbing, const Term& a, const Term& b) {
  return apply({.name = name,
                .for_signed = opcode,
                .for_unsigned = opcode,
                .takes_bool = true,
                .commutes = true,
                .identity = identity,
                .absorbing = absorbing},
               a, b);
}

Value compare(LLVMIntPredicate for_signed, LLVMIntPredicate for_unsigned,
              LLVMRealPredicate for_floats, const Term& a, const Term& b) {
  const auto [x, y] = unify("a comparison", a, b);
  const DType dtype = x.type.dtype;
  if (is_half(dtype)) misuse("a comparison", {x.type});
  LLVMBuilderRef code = state_of(x).code.get();
  LLVMValueRef raw =
      is_float(dtype)
          ? LLVMBuildFCmp(code, for_floats, x.raw, y.raw, "")
          : LLVMBuildICmp(code, is_signed(dtype) ? for_signed : for_unsigned, x.raw, y.raw, "");
  return {x.builder, raw, {bool_, x.type.lanes}};
}

int bit_width(DType dtype) { return dtype == bool_ ? 1 : 8 * itemsize(dtype); }

LLVMOpcode conversion(DType from, DType to) {
  const bool widens = bit_width(to) > bit_width(from);
  if (is_float(from) && is_float(to)) return widens ? LLVMFPExt : LLVMFPTrunc;
  if (is_float(from)) return is_signed(to) ? LLVMFPToSI : LLVMFPToUI;
  if (is_float(to)) return is_signed(from) ? LLVMSIToFP : LLVMUIToFP;
  if (widens) return is_signed(from) ? LLVMSExt : LLVMZExt;
  return bit_width(to) < bit_width(from) ? LLVMTrunc : LLVMBitCast;
}

Value build_cast(LLVMOpcode opcode, Value value, Type type) {
  const Builder::State& state = state_of(value);
  return {value.builder,
          LLVMBuildCast(state.code.get(), opcode, value.raw, state.type_of(type), ""), type};
}

}  // namespace

// clang-format off
Value operator+(Term a, Term b) {
  return apply({.name = "+", .for_signed = LLVMAdd, .for_unsigned = LLVMAdd, .for_floats = LLVMFAdd,
                .commutes = true, .identity = 0}, a, b);
}
Value operator-(Term a, Term b) {
  return apply({.name = "-", .for_signed = LLVMSub, .for_unsigned = LLVMSub, .for_floats = LLVMFSub,
                .identity = 0}, a, b);
}
Value operator*(Term a, Term b) {
  return apply({.name = "*", .for_signed = LLVMMul, .for_unsigned = LLVMMul, .for_floats = LLVMFMul,
                .commutes = true, .identity = 1, .absorbing = 0}, a, b);
}
Value operator/(Term a, Term b) {
  return apply({.name = "/", .for_signed = LLVMSDiv, .for_unsigned = LLVMUDiv,
                .for_floats = LLVMFDiv, .identity = 1}, a, b);
}
Value operator%(Term a, Term b) {
  return apply({.name = "%", .for_signed = LLVMSRem, .for_unsigned = LLVMURem}, a, b);
}
Value operator<<(Term a, Term b) {
  return apply({.name = "<<", .for_signed = LLVMShl, .for_unsigned = LLVMShl, .identity = 0}, a, b);
}
Value operator>>(Term a, Term b) {
  return apply({.name = ">>", .for_signed = LLVMAShr, .for_unsigned = LLVMLShr, .identity = 0},
               a, b);
}
// clang-format on

Value operator&(Term a, Term b) { return apply_bitwise("&", LLVMAnd, -1, 0, a, b); }
Value operator|(Term a, Term b) { return apply_bitwise("|", LLVMOr, 0, -1, a, b); }
Value operator^(Term a, Term b) { return apply_bitwise("^", LLVMXor, 0, std::nullopt, a, b); }

Value operator==(Term a, Term b) { return compare(LLVMIntEQ, LLVMIntEQ, LLVMRealOEQ, a, b); }
Value operator!=(Term a, Term b) { return compare(LLVMIntNE, LLVMIntNE, LLVMRealUNE, a, b); }
Value operator<(Term a, Term b) { return compare(LLVMIntSLT, LLVMIntULT, LLVMRealOLT, a, b); }
Value operator<=(Term a, Term b) { return compare(LLVMIntSLE, LLVMIntULE, LLVMRealOLE, a, b); }
Value operator>(Term a, Term b) { return compare(LLVMIntSGT, LLVMIntUGT, LLVMRealOGT, a, b); }
Value operator>=(Term a, Term b) { return compare(LLVMIntSGE, LLVMIntUGE, LLVMRealOGE, a, b); }

Value operator-(Value a) {
  if (a.type.dtype != float32 && a.type.dtype != float64) return 0 - a;
  return {a.builder, LLVMBuildFNeg(state_of(a).code.get(), a.raw, ""), a.type};
}

Value operator~(Value a) { return a ^ -1; }

Value select(Value condition, Term a, Term b) {
  const Builder::State& state = state_of(condition);
  if (condition.type.dtype != bool_) misuse("select's condition", {condition.type});
  auto [x, y] = unify("select", a, b);
  const int lanes = std::max(condition.type.lanes, x.type.lanes);
  // With a scalar condition x86 would branch.
  condition = splat(condition, lanes);
  x = splat(x, lanes);
  y = splat(y, lanes);
  if (x.raw == y.raw || is_known(condition, 1)) return x;
  if (is_known(condition, 0)) return y;
  // LLVM would make FMINNM or FMAXNM of it, which differ for a signalling NaN and for -0.
  if (state.target.architecture == Architecture::aarch64 && is_float(x.type.dtype) &&
      (LLVMIsConstant(x.raw) != 0 || LLVMIsConstant(y.raw) != 0)) {
    const DType bits = unsigned_like(x.type.dtype);
    return bitcast(select(condition, bitcast(x, bits), bitcast(y, bits)), x.type.dtype);
  }
  return {x.builder, LLVMBuildSelect(state.code.get(), condition.raw, x.raw, y.raw, ""), x.type};
}

Value min(Term a, Term b) {
  const auto [x, y] = unify("min", a, b);
  return select(x < y, x, y);
}

Value max(Term a, Term b) {
  const auto [x, y] = unify("max", a, b);
  return select(x > y, x, y);
}

Value multiply_high(Value a, Value b) {
  const auto [x, y] = unify("multiply_high", a, b);
  if (x.type.dtype != uint64) misuse("multiply_high", {x.type});
  if (x.type.lanes > 1) {
    // Vector units multiply 32 bits by 32.
    constexpr std::uint64_t low = 0xFFFF'FFFF;
    const Value first = (x >> 32) * (y & low) + (((x & low) * (y & low)) >> 32);
    const Value second = (x & low) * (y >> 32) + (first & low);
    return (x >> 32) * (y >> 32) + (first >> 32) + (second >> 32);
  }
  const Builder::State& state = state_of(x);
  LLVMBuilderRef code = state.code.get();
  LLVMTypeRef wide = LLVMInt128TypeInContext(state.context);
  LLVMValueRef product = LLVMBuildMul(code, LLVMBuildZExt(code, x.raw, wide, ""),
                                      LLVMBuildZExt(code, y.raw, wide, ""), "");
  LLVMValueRef top = LLVMBuildLShr(code, product, LLVMConstInt(wide, 64, 0), "");
  return {x.builder, LLVMBuildTrunc(code, top, state.type_of(x.type), ""), x.type};
}

Value convert(Value value, DType dtype) {
  const DType from = value.type.dtype;
  if (from == dtype) return value;
  if (is_half(from) || is_half(dtype)) misuse("convert", {value.type, {dtype}});
  if (dtype == bool_) return value != 0;
  // LLVM takes such lanes through float64, and would round twice.
  if (state_of(value).target.architecture == Architecture::aarch64 && dtype == float32 &&
      (from == int64 || from == uint64) && value.type.lanes > 1) {
    return convert(integer_to_odd_float64(value), float32);
  }
  return build_cast(conversion(from, dtype), value, {dtype, value.type.lanes});
}

Value bitcast(Value value, Type type) {
  if (bit_width(value.type.dtype) * value.type.lanes != bit_width(type.dtype) * type.lanes) {
    misuse("bitcast", {value.type, type});
  }
  return build_cast(LLVMBitCast, value, type);
}

Value bitcast(Value value, DType dtype) { return bitcast(value, Type{dtype, value.type.lanes}); }

}  // namespace weft::codegen
