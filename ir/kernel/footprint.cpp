#include "ir/kernel/footprint.hpp"

#include <algorithm>

namespace weft::ir {
namespace {

constexpr std::int64_t far = std::int64_t{1} << 56;
constexpr Footprint anything{-far, far}, nothing{far, -far};

std::int64_t clamped(__int128_t x) {
  return static_cast<std::int64_t>(std::clamp<__int128_t>(x, -far, far));
}

/// The least and greatest that a value may be, given those of the earlier ones. A bool is 0 or 1.
Footprint range_of(const Value& value, std::span<const Footprint> ranges,
                   std::span<const std::int64_t> sizes) {
  const auto operand = [&](std::size_t k) { return ranges[value.operands[k]]; };
  if (value.code == Code::position) return operand(0);
  if (value.code == Code::below) {
    const std::int64_t limit = value.sizes[0].in(sizes);
    return {operand(0).last < limit ? 1 : 0, operand(0).first < limit ? 1 : 0};
  }
  if (value.code == Code::affine) {
    __int128_t first = value.sizes.back().in(sizes), last = first;
    for (std::size_t k = 0; k < value.operands.size(); ++k) {
      if (operand(k).first <= -far || operand(k).last >= far) return anything;
      const __int128_t factor = value.sizes[k].in(sizes);
      first += factor * (factor < 0 ? operand(k).last : operand(k).first);
      last += factor * (factor < 0 ? operand(k).first : operand(k).last);
    }
    return {clamped(first), clamped(last)};
  }
  if (value.dtype != bool_) return anything;
  if (value.code == Code::elementwise && value.op == Op::invert)
    return {1 - operand(0).last, 1 - operand(0).first};
  if (value.code == Code::elementwise && value.op == Op::bit_and)
    return {operand(0).first & operand(1).first, operand(0).last & operand(1).last};
  return {0, 1};
}

}  // namespace

std::vector<Footprint> footprints_of(const Kernel& kernel, std::span<const std::int64_t> sizes,
                                     std::int64_t begin, std::int64_t end) {
  std::vector<Footprint> ranges, touched(kernel.buffers.size(), nothing);
  for (const Value& value : kernel.values) {
    if (value.code != Code::axis) {
      ranges.push_back(range_of(value, ranges, sizes));
    } else {
      ranges.push_back(value.slot == 0 && kernel.grid > 0
                           ? Footprint{begin, end - 1}
                           : Footprint{0, kernel.axes[value.slot].extent.in(sizes)-1});
    }
  }
  const auto touch = [&](int buffer, Footprint range) {
    touched[buffer] = {std::min(touched[buffer].first, range.first),
                       std::max(touched[buffer].last, range.last)};
  };
  for (const Effect& effect : kernel.effects) {
    if (effect.buffer != none)
      touch(effect.buffer, effect.index != none ? ranges[effect.index] : anything);
    if (effect.selection != none) touch(effect.selection, anything);
  }
  std::vector<bool> needed(kernel.size());
  for (const ValueId root : kernel.roots()) needed[root] = true;
  for (ValueId id = kernel.size() - 1; id >= 0; --id) {
    const Value& value = kernel[id];
    if (!needed[id]) continue;
    if (value.code == Code::search) touch(value.slot, anything);
    if (value.code == Code::load && (value.guard == none || ranges[value.guard].last != 0))
      touch(value.slot, ranges[value.operands[0]]);
    std::vector<ValueId> inputs = value.inputs();
    if (value.code == Code::choose && ranges[inputs[0]].first == ranges[inputs[0]].last)
      inputs.erase(inputs.begin() + 1 + ranges[inputs[0]].first);
    for (const ValueId input : inputs) needed[input] = true;
  }
  return touched;
}

}  // namespace weft::ir
