#include "codegen/cuda/loops/scope.hpp"

#include <algorithm>

#include <weft/error.hpp>

#include "codegen/cuda/loops/reduce.hpp"
#include "codegen/cuda/loops/scan.hpp"
#include "codegen/cuda/source/elementwise.hpp"

namespace weft::codegen::cuda {

using fmt::format;
using ir::Code;
using ir::ValueId;

Scope::Scope(const Pass& pass, Source& source)
    : pass_(&pass),
      source_(&source),
      names_(pass.kernel.size()),
      positions_(pass.kernel.axes.size()) {
  // Only a kernel with no reduction ever writes over its input.
  const bool apart = kernel().action() == ir::Action::store && kernel().has(Code::reduce);
  for (int k = 0; k < std::ssize(kernel().buffers); ++k) {
    const bool written = std::ranges::count(kernel().effects, k, &ir::Effect::buffer) > 0;
    source.line("{0}{1}* {2}b{3} = a.buffer{3};", written ? "" : "const ",
                stored_type_of(kernel().buffers[k]), apart ? "__restrict__ " : "", k);
  }
  for (int k = 0; k < kernel().checks; ++k) source.line("Check check{0}{{a.check[{0}]}};", k);
}

std::string Scope::size(ir::Size size) {
  return size.bound() ? format("{}ll", size.value) : format("a.size[{}]", size.argument);
}

std::string Scope::points(std::span<const int> axes) const {
  std::string product;
  for (const int axis : axes) product += (product.empty() ? "" : " * ") + extent(axis);
  return axes.empty() ? "1ll" : axes.size() == 1 ? product : format("({})", product);
}

std::string Scope::point(std::span<const int> axes) const {
  if (axes.empty()) return "0ll";
  std::string number = positions_[axes[0]];
  for (const int axis : axes.subspan(1)) {
    number = format("({} * {} + {})", number, extent(axis), positions_[axis]);
  }
  return number;
}

Scope Scope::at(int axis, const std::string& position) const {
  Scope inner = *this;
  for (ValueId id = 0; id < kernel().size(); ++id) {
    if (ir::has(kernel()[id].axes, axis)) inner.names_[id].clear();
  }
  std::erase_if(inner.row,
                [&](const auto& load) { return ir::has(kernel()[load.first].axes, axis); });
  inner.positions_[axis] = source().let("i64", format("axis{}", axis), "{}", position);
  inner.open_ |= ir::only(axis);
  return inner;
}

void Scope::enter(std::span<const int> axes, const std::string& number) {
  if (axes.empty()) return;
  std::string rest = number;
  for (; axes.size() > 1; axes = axes.first(axes.size() - 1)) {
    const std::string outer =
        source().let("i64", "outer", "u64({}) / {}", rest, extent(axes.back()));
    *this = at(axes.back(), format("{} - {} * {}", rest, outer, extent(axes.back())));
    rest = outer;
  }
  *this = at(axes[0], rest);
}

void Scope::enter_or_idle(std::span<const int> axes, const std::string& number) {
  live = source().let("bool", "live", "{}", live_and(format("{} < {}", number, points(axes))));
  if (axes.empty()) return;
  enter(axes, source().let("i64", "point", "lesser({}, {} - 1)", number, points(axes)));
}

std::string Scope::get(ValueId id) {
  if (!has(id)) hoist(std::span(&id, 1));
  if (!has(id)) throw InternalError("a value is needed outside the loop that it belongs to");
  return names_[id];
}

std::vector<ValueId> Scope::due(std::span<const ValueId> targets, ir::AxisSet open) const {
  std::vector<bool> wanted(kernel().size());
  for (const ValueId id : targets) wanted[id] = true;
  std::vector<ValueId> result;
  for (ValueId id = kernel().size() - 1; id >= 0; --id) {
    if (!wanted[id] || has(id)) continue;
    const ir::Value& value = kernel()[id];
    const bool is_due = (value.axes & ~open) == 0;
    if (is_due) result.push_back(id);
    // A reduction that can be done here sees to its own operand.
    if (pass().stored[id] || (is_due && value.code == Code::reduce)) continue;
    for (const ValueId input : value.inputs()) wanted[input] = true;
  }
  std::ranges::reverse(result);
  return result;
}

bool Scope::is_light(std::span<const ValueId> targets, int axis) const {
  const std::vector<ValueId> body = due(targets, open_ | ir::only(axis));
  const auto loops = [&](ValueId id) {
    return kernel()[id].code == Code::reduce && !pass().stored[id];
  };
  return std::ranges::none_of(body, loops) && is_cheap(kernel(), body);
}

void Scope::hoist(std::span<const ValueId> targets, ir::AxisSet except) {
  const std::vector<ValueId> wanted = due(targets, open_ & ~except);
  const auto is_loop = [&](ValueId id) {
    return !has(id) && kernel()[id].code == Code::reduce && !pass().stored[id];
  };
  for (const ValueId id : wanted) {
    if (!is_loop(id)) {
      if (!has(id)) define(id, expression(id));
      continue;
    }
    std::vector<bool> loops(kernel().size());
    for (const ValueId other : wanted) loops[other] = is_loop(other);
    for (const std::vector<ValueId>& siblings : group_siblings(kernel(), loops)) {
      if (std::ranges::count(siblings, id) > 0) reduce_in_place(*this, siblings);
    }
  }
}

std::string_view Scope::type(ValueId id) const {
  return kernel()[id].narrow ? "i32" : type_of(kernel()[id].dtype);
}

void Scope::define(ValueId id, const std::string& expression) {
  // Too many numbers for a launch are too many for the registers, so each use reads its own.
  if (kernel()[id].code == Code::number && source().takes_address) {
    return bind(id, format("{}({})", type(id), expression));
  }
  bind(id, source().let(type(id), format("v{}", id), "{}", expression));
}

std::string Scope::live_and(const std::string& also) const {
  return live.empty() || also.empty() ? live + also : format("{} && {}", live, also);
}

// An output may lie over an input, so all is loaded before anything is stored.
void Scope::store() {
  hoist(pass().roots);
  source().when(live_and(team.most() > 1 ? team.member() + " == 0" : ""), [&] {
    for (const ir::Effect& effect : kernel().effects) {
      source().line("b{}[{}] = {};", effect.buffer, names_[effect.index], names_[effect.value]);
    }
  });
}

/// The value, with the type of its dtype even if it is narrow.
std::string Scope::typed(ValueId id) const {
  return kernel()[id].narrow ? format("i64({})", names_[id]) : names_[id];
}

std::string Scope::expression(ValueId id) const {
  const ir::Value& value = kernel()[id];
  const auto operand = [&](int k) -> const std::string& { return names_[value.operands[k]]; };
  const std::string guard = value.guard == ir::none ? "" : names_[value.guard];
  switch (value.code) {
    case Code::constant: return literal(value.dtype, value.sizes[0].value);
    case Code::number:
      return format("from_bits<{}>({}[{}])", stored_type_of(value.dtype),
                    source().takes_address ? "((const volatile u64*)a.number)" : "a.number",
                    value.slot);
    case Code::axis: return positions_[value.slot];
    case Code::affine: return affine(value);
    case Code::quotient: return quotient(value);
    case Code::below:
      // The limit lies within the operand's range, or lowering would have left the test out.
      return format("{} < {}({})", operand(0), kernel()[value.operands[0]].narrow ? "i32" : "i64",
                    size(value.sizes[0]));
    case Code::position: return operand(0);
    case Code::elementwise: {
      std::vector<std::string> operands;
      for (const ValueId x : value.operands) operands.push_back(typed(x));
      return elementwise(value.op, kernel()[value.operands.back()].dtype, value.dtype, operands);
    }
    case Code::choose: return format("{} ? {} : {}", operand(0), operand(1), operand(2));
    case Code::load:
      if (guard.empty()) return format("b{}[{}]", value.slot, operand(0));
      return format("{} ? b{}[{}] : 0", guard, value.slot, operand(0));
    case Code::check: {
      const std::string counts = live_and(guard);
      return format("check{}({}, {}, {}, {})", value.slot, operand(0), size(value.sizes[0]),
                    size(value.sizes[1]), counts.empty() ? "true" : counts);
    }
    case Code::search:
      return format("count_before<{}, {}>(b{}, {}, {})", value.right,
                    stored_type_of(kernel().buffers[value.slot]), value.slot, size(value.sizes[0]),
                    operand(0));
    case Code::reduce: return stored_reduction(*this, id);
    case Code::scan:
      if (pass().stored[id]) return stored_scan(*this, id);
      break;
    case Code::state: break;
  }
  throw InternalError("a scan or a loop's state is needed before it has run");
}

// Unsigned, since the sum may wrap on the way.
std::string Scope::affine(const ir::Value& sum) const {
  const std::string_view word = sum.narrow ? "u32" : "u64";
  const auto factor = [&](ir::Size x) {
    return x.bound() && x.value >= 0 && x.value <= 4096 ? format("{}", x.value)
                                                        : format("{}({})", word, size(x));
  };
  std::string text;
  for (std::size_t k = 0; k < sum.operands.size(); ++k) {
    text += format("{}{}({})", k == 0 ? "" : " + ", word, names_[sum.operands[k]]);
    if (!sum.sizes[k].is(1)) text += " * " + factor(sum.sizes[k]);
  }
  if (text.empty()) return factor(sum.sizes.back());
  return sum.sizes.back().is(0) ? text : format("{} + {}", text, factor(sum.sizes.back()));
}

std::string Scope::quotient(const ir::Value& value) const {
  const std::string& x = names_[value.operands[0]];
  const bool narrow = kernel()[value.operands[0]].narrow;
  if (value.sizes[0].bound()) {
    return format("{}({}) / {}", narrow ? "u32" : "u64", x, value.sizes[0].value);
  }
  const std::string multiplier = size(value.sizes[1]), shift = size(value.sizes[2]);
  if (narrow) return format("u64(u32({})) * u32({}) >> {}", x, multiplier, shift);
  return format("__umul64hi({}, {}) >> {}", x, multiplier, shift);
}

}  // namespace weft::codegen::cuda
