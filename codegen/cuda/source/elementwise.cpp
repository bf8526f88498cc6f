#include "codegen/cuda/source/elementwise.hpp"

#include <weft/error.hpp>

#include "codegen/cuda/source/source.hpp"

namespace weft::codegen::cuda {
namespace {

using fmt::format;
using ir::is_float;
using ir::is_half;
using ir::Op;

/// The name of a function of <math.h> for this dtype.
std::string math(std::string_view name, DType dtype) {
  return format("{}{}", name, dtype == float32 ? "f" : "");
}

std::string widened(const std::string& x, DType dtype) {
  return is_half(dtype) ? format("from_{}({})", ir::name_of(dtype), x) : x;
}

std::string cast(const std::string& operand, DType from, DType to) {
  if (from == to) return operand;
  const std::string x = widened(operand, from);
  if (is_half(to)) {
    const bool fits_float = from == float32 || itemsize(from) <= 2;
    return format("to_{}({}({}))", ir::name_of(to), fits_float ? "float" : "round_to_odd", x);
  }
  if (to == bool_) return format("{} != 0", x);
  if (is_float(from) && !is_float(to)) return format("saturate<{}>({})", type_of(to), x);
  return format("{}({})", type_of(to), x);
}

/// Integers wrap, which in C only unsigned ones do.
std::string arithmetic(const std::string& a, char sign, const std::string& b, DType dtype) {
  if (is_float(dtype)) return format("{} {} {}", a, sign, b);
  return format("{0}({1}({2}) {3} {1}({4}))", type_of(dtype), itemsize(dtype) == 8 ? "u64" : "u32",
                a, sign, b);
}

std::string division(const std::string& a, const std::string& b, DType dtype) {
  if (!is_float(dtype)) return format("divide_integers({}, {})", a, b);
  return format("divide_reals({0}, {1}, {2}({0}, {1}))", a, b, math("fmod", dtype));
}

// Between zeros of opposite signs, NumPy stays put in float16 alone.
std::string next_after(const std::string& a, const std::string& b, DType dtype) {
  return format("step_toward({}, {}, {}, {}, {})", a, b, widened(a, dtype), widened(b, dtype),
                dtype == float16 ? a : b);
}

}  // namespace

std::string elementwise(Op op, DType from, DType to, std::span<const std::string> operands) {
  const std::string &a = operands.front(), &b = operands.back();
  const auto call = [&](std::string_view function) {
    return operands.size() == 1 ? format("{}({})", function, a)
                                : format("{}({}, {})", function, a, b);
  };
  const auto infix = [&](std::string_view sign) { return format("{} {} {}", a, sign, b); };
  switch (op) {
    case Op::cast: return cast(a, from, to);
    case Op::bitcast: return format("from_bits<{}>(bits_of({}))", type_of(to), a);
    case Op::select: return format("{} ? {} : {}", a, operands[1], b);
    case Op::negate: return is_float(to) ? "-" + a : arithmetic("0", '-', a, to);
    case Op::invert: return (to == bool_ ? "!" : "~") + a;
    case Op::abs: return call(is_float(to) ? math("fabs", to) : "magnitude");
    case Op::sign: return call("sign_of");
    case Op::signbit: return call("sign_bit");
    case Op::round: return call(math("rint", to));
    case Op::floor:
    case Op::ceil:
    case Op::trunc:
    case Op::sqrt:
    case Op::exp:
    case Op::expm1:
    case Op::log:
    case Op::log1p:
    case Op::sin:
    case Op::cos:
    case Op::tan:
    case Op::asin:
    case Op::acos:
    case Op::atan:
    case Op::sinh:
    case Op::cosh:
    case Op::tanh:
    case Op::asinh:
    case Op::acosh:
    case Op::atanh:
    case Op::erf:
    case Op::atan2:
    case Op::hypot:
    case Op::copysign: return call(math(info(op).name, to));
    case Op::log2: return format("whole_if_exact<2>({}, {})", call(math("log2", to)), a);
    case Op::log10: return format("whole_if_exact<10>({}, {})", call(math("log10", to)), a);
    case Op::sigmoid:
      return format("logistic({0}, {1}(-{2}({0})))", a, math("exp", to), math("fabs", to));
    case Op::add: return arithmetic(a, '+', b, to);
    case Op::subtract: return arithmetic(a, '-', b, to);
    case Op::multiply: return arithmetic(a, '*', b, to);
    case Op::divide: return infix("/");
    case Op::floor_divide: return division(a, b, to) + ".quotient";
    case Op::remainder: return division(a, b, to) + ".rest";
    case Op::pow: return call(is_float(to) ? "real_power" : "integer_power");
    case Op::minimum: return call("Min::of");
    case Op::maximum: return call("Max::of");
    case Op::logaddexp: return call("log_add_exp");
    case Op::nextafter: return next_after(a, b, to);
    case Op::bit_and: return infix("&");
    case Op::bit_or: return infix("|");
    case Op::bit_xor: return infix("^");
    case Op::shift_left:
    case Op::shift_right: return call(info(op).name);
    case Op::equal: return infix("==");
    case Op::not_equal: return infix("!=");
    case Op::less: return infix("<");
    case Op::less_equal: return infix("<=");
  }
  throw InternalError("an op has no rule for CUDA");
}

std::string join_of(ir::Combine combine, DType dtype, bool in_order) {
  switch (combine) {
    case ir::Combine::add: return "Add";
    case ir::Combine::multiply: return "Multiply";
    case ir::Combine::argmin: return "First<false>";
    case ir::Combine::argmax: return "First<true>";
    case ir::Combine::mean:
    case ir::Combine::assign: throw InternalError("this way to combine values is not a join");
    case ir::Combine::min:
    case ir::Combine::max: break;
  }
  std::string join = combine == ir::Combine::min ? "Min" : "Max";
  if (is_float(dtype) && !in_order) join = format("Unordered<{}>", join);
  return is_half(dtype) ? format("Halves<{}, from_{}>", join, ir::name_of(dtype)) : join;
}

std::string identity_of(ir::Combine combine, DType dtype) {
  return literal(dtype, ir::identity_bits(combine, dtype));
}

}  // namespace weft::codegen::cuda
