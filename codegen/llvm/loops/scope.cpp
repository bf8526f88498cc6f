#include "codegen/llvm/loops/scope.hpp"

#include <algorithm>
#include <numeric>

#include <weft/error.hpp>

#include "codegen/llvm/loops/access.hpp"
#include "codegen/llvm/loops/indices.hpp"
#include "codegen/llvm/loops/reduce.hpp"
#include "codegen/llvm/loops/scan.hpp"
#include "codegen/llvm/loops/search.hpp"
#include "codegen/llvm/math/elementwise.hpp"

namespace weft::codegen {

using ir::Code;
using ir::Op;
using ir::ValueId;

Scope::Scope(Frame& frame)
    : frame_(&frame), values_(frame.kernel.size()), positions_(frame.kernel.axes.size()) {}

ir::Stride Scope::stride(ValueId id) const {
  return lanes_.strides != nullptr ? (*lanes_.strides)[id] : ir::Stride{};
}

Scope Scope::at(int axis, Value position) const {
  Scope inner = *this;
  for (ValueId id = 0; id < kernel().size(); ++id) {
    if (ir::has(kernel()[id].axes, axis)) inner.values_[id] = {};
  }
  inner.move_to(axis, position);
  return inner;
}

Scope Scope::in_row(int axis, const Scope& row) const {
  Scope inner = at(axis, row.position(axis));
  for (ValueId id = 0; id < kernel().size(); ++id) {
    if (!inner.has(id) && !ir::has(kernel()[id].axes, frame_->schedule.vector_axis))
      inner.values_[id] = row.values_[id];
  }
  return inner;
}

Scope Scope::across(const Lanes& lanes, Value position) const {
  Scope inner = *this;
  inner.lanes_ = lanes;
  for (ValueId id = 0; id < kernel().size(); ++id) {
    if (!inner.stride(id).uniform()) inner.values_[id] = {};
  }
  inner.move_to(lanes.axis, position);
  return inner;
}

void Scope::move_to(int axis, Value position) {
  positions_[axis] = position;
  open_ |= ir::only(axis);
  std::erase_if(filled, [&](ValueId id) {
    return ir::has(kernel()[id].axes, axis) && ir::deepest(kernel()[id].axes) != axis;
  });
}

void Scope::bind(ValueId id, Value value) {
  if (stride(id).varying()) {
    value = splat(kernel()[id].narrow ? convert(value, int32) : value, lanes_.width);
  }
  values_[id] = value;
}

Value Scope::as_stored(ValueId id) {
  if (!has(id)) bind(id, emit(id));
  return values_[id];
}

Value Scope::get(ValueId id) {
  return kernel()[id].dtype == int64 ? get_index(id, int64) : as_stored(id);
}

Value Scope::get_index(ValueId id, DType dtype) {
  if (stride(id).uniform()) return as_stored(id);
  const Value value = convert(as_stored(id), dtype);
  if (stride(id).varying()) return value;
  return value + builder().lane_numbers({dtype, lanes_.width}) * convert(step(id), dtype);
}

Value Scope::step(ValueId id) {
  if (const auto known = stride(id).step) return builder().index(*known);
  const ir::Value& value = kernel()[id];
  if (value.code == Code::position) return step(value.operands[0]);
  if (value.code == Code::elementwise) {
    const Value a = step(value.operands[0]), b = step(value.operands[1]);
    return value.op == Op::add ? a + b : a - b;
  }
  Value sum = builder().index(0);
  for (std::size_t k = 0; k < value.operands.size(); ++k) {
    sum = sum + step(value.operands[k]) * frame_->size(value.sizes[k]);
  }
  return sum;
}

Value Scope::live(ValueId guard) {
  if (guard == ir::none) return lanes_.active;
  return lanes_.active ? lanes_.active & get(guard) : get(guard);
}

std::vector<bool> Scope::missing(std::span<const ValueId> targets) const {
  std::vector<bool> result(kernel().size());
  for (const ValueId id : targets) result[id] = true;
  for (ValueId id = kernel().size() - 1; id >= 0; --id) {
    result[id] = result[id] && !has(id);
    // A split reduction, or one that has been run for the tile, is only read from memory.
    const bool is_read =
        kernel()[id].code == Code::reduce && (kernel()[id].split || cells.contains(id));
    if (!result[id] || is_read) continue;
    for (const ValueId input : kernel()[id].inputs())
      result[input] = result[input] || !defers(id) || input != kernel()[id].operands[2];
  }
  return result;
}

void Scope::hoist(std::span<const ValueId> targets) {
  const std::vector<bool> wanted = missing(targets);
  for (ValueId id = 0; id < kernel().size(); ++id) {
    if (wanted[id] && (kernel()[id].axes & ~open_) == 0) as_stored(id);
  }
}

void Scope::for_each_case(std::span<const ValueId> targets, int depth,
                          const std::function<void(const Scope&)>& body) const {
  const ValueId choice = depth > 0 ? open_choice(targets) : ir::none;
  if (choice == ir::none) return body(*this);
  const ValueId condition = kernel()[choice].operands[0];
  const auto side = [&](bool holds) {
    return [&, holds] { assuming(condition, holds).for_each_case(targets, depth - 1, body); };
  };
  builder().branch(values_[condition], side(true), side(false));
}

void Scope::for_main_case(std::span<const ValueId> targets,
                          const std::function<void(const Scope&)>& body) const {
  Scope main = *this;
  Value applies;
  int choices = 0;
  for (ValueId choice = 0; (choice = main.open_choice(targets)) != ir::none; ++choices) {
    const std::span<const ValueId> operands = kernel()[choice].operands;
    // Of two loads, that of a border has a buffer that the kernel reads less often.
    const auto work = [&](int side) {
      const ir::Value& chosen = kernel()[operands[side]];
      const auto is_alike = [&](const ir::Value& other) {
        return chosen.code == Code::load && other.code == Code::load && other.slot == chosen.slot;
      };
      return std::pair(std::ranges::count(missing(operands.subspan(side, 1)), true),
                       std::ranges::count_if(kernel().values, is_alike));
    };
    const bool holds = work(1) >= work(2);
    const Value agrees = holds ? main.values_[operands[0]] : ~main.values_[operands[0]];
    applies = applies ? applies & agrees : agrees;
    main = main.assuming(operands[0], holds);
  }
  if (choices < 3) return body(*this);
  builder().branch(applies, [&] { body(main); }, [&] { body(*this); });
}

/// The last one that is still to be made, and whose condition is at hand as a scalar.
ValueId Scope::open_choice(std::span<const ValueId> targets) const {
  std::vector<bool> needed(kernel().size());
  for (const ValueId id : targets) needed[id] = true;
  for (ValueId id = kernel().size() - 1; id >= 0; --id) {
    if (!needed[id] || has(id)) continue;
    const ir::Value& value = kernel()[id];
    const ValueId condition = value.code == Code::choose ? value.operands[0] : ir::none;
    if (condition == ir::none || !has(condition) || !stride(condition).uniform()) {
      for (const ValueId input : value.inputs()) needed[input] = true;
    } else if (std::int64_t holds = 0; is_constant(values_[condition], &holds)) {
      needed[value.operands[holds != 0 ? 1 : 2]] = true;
    } else {
      return id;
    }
  }
  return ir::none;
}

/// Guards that are made from the condition are emitted anew, so that they fold.
Scope Scope::assuming(ValueId condition, bool holds) const {
  Scope inner = *this;
  inner.values_[condition] = builder().constant({bool_}, holds ? 1 : 0);
  for (ValueId id = condition + 1; id < kernel().size(); ++id) {
    const ir::Value& value = kernel()[id];
    const bool is_logic = value.code == Code::elementwise && value.dtype == bool_;
    if (is_logic && ir::needed_by(kernel(), id)[condition]) inner.values_[id] = {};
  }
  return inner;
}

Value Scope::emit(ValueId id) {
  const ir::Value& value = kernel()[id];
  switch (value.code) {
    case Code::constant: return builder().from_raw_bits(value.dtype, value.sizes[0].value);
    case Code::number: return frame_->number(value.slot, value.dtype);
    case Code::axis: return positions_[value.slot];
    case Code::affine: return emit_affine(id);
    case Code::position: return as_stored(value.operands[0]);
    case Code::quotient: return emit_quotient(*this, value);
    case Code::below: return emit_below(*this, value);
    case Code::check: return emit_check(*this, value);
    case Code::elementwise: return defers(id) ? emit_rescue(value) : emit_elementwise(id);
    case Code::choose: return emit_choice(value);
    case Code::load: return emit_load(*this, value);
    case Code::search: return emit_search(*this, id);
    case Code::reduce: return emit_reduction(*this, id);
    case Code::scan: return emit_scan(*this, id);
    case Code::state: throw InternalError("a loop's state is read outside its steps");
  }
  return {};
}

// Adds the outer terms first, so that their sum stays out of the inner loops.
Value Scope::emit_affine(ValueId id) {
  const ir::Value& value = kernel()[id];
  std::vector<std::size_t> order(value.operands.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t k) {
    const ValueId term = value.operands[k];
    return std::pair(!stride(term).uniform(), kernel()[term].axes);
  });
  Value sum = frame_->size(value.sizes.back());
  for (const std::size_t k : order) {
    const ValueId term = value.operands[k];
    const Value factor = frame_->size(value.sizes[k]);
    if (stride(id).varying() && !stride(term).uniform()) {
      const DType dtype = index_dtype(id);
      sum = convert(sum, dtype) + get_index(term, dtype) * convert(factor, dtype);
    } else {
      sum = sum + as_stored(term) * factor;
    }
  }
  return sum;
}

Value Scope::emit_elementwise(ValueId id) {
  const ir::Value& value = kernel()[id];
  // A whole vector lies under the limit, but a single step may not.
  if (stride(id).linear() && value.op == Op::minimum && !lanes_.count)
    return as_stored(value.operands[0]);
  std::vector<Value> operands;
  for (const ValueId operand : value.operands) {
    if (stride(id).linear()) {
      operands.push_back(as_stored(operand));
    } else if (value.op == Op::cast && kernel()[operand].narrow) {
      operands.push_back(get_index(operand, int32));
    } else {
      operands.push_back(get(operand));
    }
  }
  return codegen::emit_elementwise(value.op, value.dtype, operands, frame_->library);
}

bool Scope::defers(ValueId id) const {
  return kernel()[id].op == Op::select && frame_->schedule.deferred[id];
}

Value Scope::emit_rescue(const ir::Value& value) {
  const Value is_finite = get(value.operands[0]);
  const Variable result(get(value.operands[1]));
  builder().when(
      any(~is_finite),
      [&] { result.set(select(is_finite, result.get(), Scope(*this).get(value.operands[2]))); },
      Likely::no);
  return result.get();
}

Value Scope::emit_choice(const ir::Value& value) {
  const Value condition = get(value.operands[0]);
  const ValueId a = value.operands[1], b = value.operands[2];
  if (condition.type.lanes > 1) return select(condition, get(a), get(b));
  const int width = stride(a).uniform() && stride(b).uniform() ? 1 : lanes_.width;
  const Variable result(splat(builder().from_raw_bits(value.dtype, 0), width));
  const auto side = [&](ValueId id) { return [&, id] { result.set(Scope(*this).get(id)); }; };
  builder().branch(condition, side(a), side(b));
  return result.get();
}

}  // namespace weft::codegen
