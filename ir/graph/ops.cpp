#include "ir/graph/ops.hpp"

#include <array>

#include <weft/error.hpp>

namespace weft::ir {
namespace {

constexpr std::array ops{
#define WEFT_OP_INFO(name, operands, domain, predicate, cost) \
  OpInfo{#name, operands, Domain::domain, predicate, cost},
    WEFT_OPS(WEFT_OP_INFO)
#undef WEFT_OP_INFO
};

struct FloatBits {
  std::uint64_t one, infinity;
};

FloatBits float_bits(DType dtype) {
  switch (dtype) {
    case float16: return {0x3c00, 0x7c00};
    case bfloat16: return {0x3f80, 0x7f80};
    case float32: return {0x3f80'0000, 0x7f80'0000};
    default: return {0x3ff0'0000'0000'0000, 0x7ff0'0000'0000'0000};
  }
}

}  // namespace

const OpInfo& info(Op op) { return ops[static_cast<std::size_t>(op)]; }

bool contains(Domain domain, DType dtype) {
  switch (domain) {
    case Domain::any: return true;
    case Domain::numbers: return dtype != bool_;
    case Domain::floats: return is_float(dtype);
    case Domain::integers: return is_integer(dtype);
    case Domain::bits: return !is_inexact(dtype);
  }
  return false;
}

std::string_view name_of(Combine combine) {
  constexpr std::array names{"add", "multiply", "min", "max", "argmin", "argmax", "mean", "assign"};
  return names[static_cast<std::size_t>(combine)];
}

Op op_of(Combine combine) {
  switch (combine) {
    case Combine::add: return Op::add;
    case Combine::multiply: return Op::multiply;
    case Combine::min: return Op::minimum;
    case Combine::max: return Op::maximum;
    default: throw InternalError("this way to combine values is not one elementwise op");
  }
}

std::uint64_t identity_bits(Combine combine, DType dtype) {
  const std::uint64_t sign = std::uint64_t{1} << (8 * itemsize(dtype) - 1);
  switch (combine) {
    case Combine::multiply: return is_float(dtype) ? float_bits(dtype).one : 1;
    case Combine::min:
    case Combine::argmin:
      if (is_float(dtype)) return float_bits(dtype).infinity;
      if (dtype == bool_) return 1;
      return is_signed(dtype) ? sign - 1 : sign | (sign - 1);
    case Combine::max:
    case Combine::argmax:
      if (is_float(dtype)) return sign | float_bits(dtype).infinity;
      return is_signed(dtype) ? sign : 0;
    default: return is_float(dtype) ? sign : 0;
  }
}

Fault check_types(Op op, DType result, std::span<const DType> operands) {
  if (std::ssize(operands) != info(op).operands) return "has the wrong number of operands";
  const DType last = operands.back();
  if (!contains(info(op).domain, last)) return "has a dtype outside its op's domain";
  if (op == Op::cast) return nullptr;
  if (op == Op::bitcast) return itemsize(last) == itemsize(result) ? nullptr : "changes width";
  if (op == Op::select && operands[0] != bool_) return "has a condition that is not bool";
  if (operands.size() > 1 && operands[operands.size() - 2] != last) return "mixes dtypes";
  return result == (info(op).predicate ? bool_ : last) ? nullptr : "has the wrong dtype";
}

}  // namespace weft::ir
