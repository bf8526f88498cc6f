#include "ir/kernel/kernel.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <tuple>

namespace weft::ir {

int deepest(AxisSet axes) { return static_cast<int>(std::bit_width(axes)) - 1; }

std::int64_t Axis::typical() const {
  constexpr std::array<std::int64_t, 4> extents{6, 48, 1024, 1 << 18};
  return extent.bound() ? extent.value.guess() : extents[static_cast<std::size_t>(length)];
}

// Granlund and Montgomery's round-up method. Dividends have a spare top bit, so the multiplier
// always fits in a word.
Reciprocal reciprocal_of(std::int64_t divisor, bool narrow) {
  const auto d = static_cast<std::uint64_t>(divisor);
  const int log = static_cast<int>(std::bit_width(d - 1));
  const int exponent = (narrow ? 31 : 63) + log;
  const auto multiplier = static_cast<std::uint64_t>((__uint128_t{1} << exponent) / d + 1);
  return {multiplier, narrow ? exponent : log - 1};
}

std::vector<ValueId> Value::inputs() const {
  std::vector<ValueId> result = operands;
  if (guard != none) result.push_back(guard);
  return result;
}

std::vector<ValueId> Effect::inputs() const {
  std::vector<ValueId> result{index, guard, value};
  std::erase(result, none);
  return result;
}

bool Kernel::has(Code code) const {
  return std::ranges::any_of(values, [&](const Value& value) { return value.code == code; });
}

bool Kernel::has_limits() const {
  return !is_loop() &&
         std::ranges::any_of(axes, [](const Axis& axis) { return axis.limit != none; });
}

int Kernel::scan_axis() const {
  const auto scan = std::ranges::find(values, Code::scan, &Value::code);
  return scan == values.end() ? none : scan->slot;
}

std::vector<ValueId> Kernel::roots() const {
  std::vector<ValueId> result;
  for (const Effect& effect : effects) {
    for (const ValueId id : effect.inputs()) result.push_back(id);
  }
  for (const Axis& axis : axes) {
    if (axis.limit != none) result.push_back(axis.limit);
  }
  if (goes_on != none) result.push_back(goes_on);
  return result;
}

AxisSet Kernel::path(int axis) const {
  AxisSet result = 0;
  for (; axis != none; axis = axes[axis].parent) result |= only(axis);
  return result;
}

std::string_view kind_of(const Kernel& kernel) {
  switch (kernel.action()) {
    case Action::scatter: return "scatter";
    case Action::pack: return "pack";
    case Action::compact: return "compact";
    default: break;
  }
  if (kernel.is_loop()) return "loop";
  if (!kernel.has(Code::reduce)) return kernel.has(Code::scan) ? "scan" : "map";
  std::string_view kind = "reduce";
  for (const Value& value : kernel.values) {
    if (value.code != Code::reduce) continue;
    if (deepest(value.axes) < kernel.grid - 1) return "row";
    if (deepest(value.axes) >= kernel.grid) kind = "nested reduce";
  }
  return kind;
}

std::vector<bool> needed_by(const Kernel& kernel, std::span<const ValueId> roots) {
  std::vector<bool> needed(kernel.size());
  for (const ValueId root : roots) needed[root] = true;
  for (ValueId id = kernel.size() - 1; id >= 0; --id) {
    if (!needed[id]) continue;
    for (const ValueId operand : kernel[id].operands) needed[operand] = true;
    if (kernel[id].guard != none) needed[kernel[id].guard] = true;
  }
  return needed;
}

bool reads(const Kernel& kernel, ValueId id, Code code) {
  const std::vector<bool> needed = needed_by(kernel, id);
  for (ValueId other = 0; other < id; ++other) {
    if (needed[other] && kernel[other].code == code) return true;
  }
  return false;
}

std::vector<std::vector<ValueId>> group_siblings(const Kernel& kernel,
                                                 const std::vector<bool>& chosen) {
  std::vector<int> level(kernel.size());  // the longest chain of chosen folds that ends in a value
  std::map<std::tuple<int, Code, int, AxisSet, Order>, std::vector<ValueId>> groups;
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const Value& value = kernel[id];
    for (const ValueId input : value.inputs()) level[id] = std::max(level[id], level[input]);
    if (chosen[id])
      groups[{++level[id], value.code, value.slot, value.axes, value.order}].push_back(id);
  }
  std::vector<std::vector<ValueId>> result;
  for (auto& [key, group] : groups) result.push_back(std::move(group));
  return result;
}

bool reads_outer_reduction(const Kernel& kernel, ValueId reduction) {
  const std::vector<bool> needed = needed_by(kernel, reduction);
  for (ValueId id = 0; id < reduction; ++id) {
    const Value& other = kernel[id];
    const bool is_long = other.code == Code::reduce && other.order.is_long;
    if (needed[id] && is_long && !has(other.axes, kernel[reduction].slot)) return true;
  }
  return false;
}

int cost_of(const Value& value) {
  if (value.rescues) return 0;  // it is put off, or hidden by the wait for the sum itself
  switch (value.code) {
    case Code::elementwise: return info(value.op).cost;
    case Code::search: return 60;
    case Code::check:
    case Code::quotient:
    case Code::scan: return 4;
    case Code::load:
    case Code::choose:
    case Code::below:
    case Code::reduce: return 1;
    default: return 0;
  }
}

}  // namespace weft::ir
