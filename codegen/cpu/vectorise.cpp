#include "codegen/cpu/vectorise.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace weft::codegen {
namespace {

using ir::Action;
using ir::Code;
using ir::has;
using ir::none;

class CostModel {
 public:
  CostModel(const ir::Kernel& kernel, CpuTarget target) : kernel_(kernel) {
    for (int axis = 0; axis < std::ssize(kernel.axes); ++axis) {
      strides_.push_back(interior_strides(kernel, axis));
      widths_.push_back(width_along(kernel, axis, target));
    }
  }

  double cost(Vectors vectors) const {
    double total = 0;
    for (const ir::Value& value : kernel_.values) {
      const Loop loop = loop_of(ir::deepest(value.axes), vectors);
      double each = ir::cost_of(value);
      if (value.code == Code::load) each = access(value.operands[0], loop.axis, 1.5);
      if (value.code == Code::reduce && !value.rescues) {
        const Loop inner = loop_of(value.slot, vectors);
        total += inner.trips;
        if (inner.axis == value.slot) {  // to join the lanes
          const int size = std::max(itemsize(kernel_[value.operands[0]].dtype), 4);
          each = ir::finds_position(value.combine) ? 16 * size : 16;
        }
        if (inner.axis != value.slot && !ir::is_exact(value.combine, value.dtype)) {
          each = 3 * value.order.lanes;  // to keep them in memory
        }
      }
      total += loop.trips * each;
    }
    const Loop grid = loop_of(kernel_.grid - 1, vectors);
    for (const ir::Effect& effect : kernel_.effects) {
      total += grid.trips * (effect.index == none ? 1 : access(effect.index, grid.axis, 2.5));
    }
    return total;
  }

 private:
  struct Loop {
    double trips = 1;
    int axis = none;  ///< of the vectors in it
  };

  Loop loop_of(int axis, Vectors vectors) const {
    if (axis == none) return {};
    Loop loop = loop_of(kernel_.axes[axis].parent, vectors);
    std::int64_t steps = kernel_.axes[axis].typical();
    if (loop.axis == none && (axis == vectors.axis || has(vectors.along, axis))) {
      loop.axis = axis;
      // A tail of known length needs no mask.
      const int tail = kernel_.axes[axis].extent.bound() ? 1 : 3;
      steps = steps / widths_[axis] + (steps % widths_[axis] != 0 ? tail : 0);
    }
    loop.trips *= static_cast<double>(steps);
    return loop;
  }

  double access(ir::ValueId index, int axis, double per_lane) const {
    if (axis == none) return 1;
    const ir::Stride stride = strides_[axis][index];
    if (stride.uniform() || stride.is(1)) return 1;
    if (stride.is(-1)) return 2;
    if (stride.is(2) || stride.is(3) || stride.is(4)) return 5;
    return per_lane * widths_[axis];
  }

  const ir::Kernel& kernel_;
  std::vector<ir::Strides> strides_;
  std::vector<int> widths_;
};

bool scans_in_lanes(const ir::Kernel& kernel) {
  return std::ranges::any_of(kernel.values, [](const ir::Value& value) {
    return value.code == Code::scan && value.order.lanes > 1;
  });
}

/// No vectors may run along such an axis, since the scan needs the lanes for itself.
bool is_above_scan_in_lanes(const ir::Kernel& kernel, int axis) {
  return scans_in_lanes(kernel) && has(kernel.path(kernel.axes[kernel.scan_axis()].parent), axis);
}

/// The grid axes that vectors may run along, the most natural first. `none` is a choice too.
std::vector<int> candidates(const ir::Kernel& kernel) {
  const int last = kernel.grid - 1, scan = kernel.scan_axis();
  if (last == none) return {none};
  if (kernel.action() == Action::pack || kernel.action() == Action::compact) return {last};
  if (kernel.action() == Action::scatter || std::ranges::any_of(kernel.values, &ir::Value::split)) {
    return {last, none};
  }
  if (scan == last) return scans_in_lanes(kernel) ? std::vector{last} : std::vector{last - 1, none};
  std::vector<int> axes;
  for (int axis = last; axis >= none; --axis) {
    if (!scans_in_lanes(kernel) || !has(kernel.path(scan), axis)) axes.push_back(axis);
  }
  return axes;
}

}  // namespace

ir::Strides interior_strides(const ir::Kernel& kernel, int axis) {
  std::vector<bool> eligible(kernel.size());
  for (ir::ValueId id = 0; id < kernel.size(); ++id) {
    eligible[id] = ir::deepest(kernel[id].axes) == axis;
  }
  return ir::strides_within_piece(kernel, axis, eligible);
}

bool may_run_along(const ir::Kernel& kernel, ir::ValueId reduction) {
  const ir::Value& value = kernel[reduction];
  if (is_above_scan_in_lanes(kernel, value.slot)) return false;
  if (value.order.lanes > 1) return true;
  const bool serial_scan = value.slot == kernel.scan_axis() && !scans_in_lanes(kernel);
  return ir::is_exact(value.combine, value.dtype) && !serial_scan;
}

int width_along(const ir::Kernel& kernel, int axis, CpuTarget target) {
  const ir::Strides strides = interior_strides(kernel, axis);
  int narrowest = 8, widest = 1, cost = 0, word_cost = 0;
  bool gathers = kernel.action() == Action::scatter && !strides[kernel.effects[0].index].is(1);
  for (ir::ValueId id = 0; id < kernel.size(); ++id) {
    const ir::Value& value = kernel[id];
    if (!strides[id].varying()) continue;
    const int size = value.narrow ? 4 : itemsize(value.dtype);
    if (value.dtype != bool_) widest = std::max(widest, size);
    if (value.code == Code::load) {
      narrowest = std::min(narrowest, size);
      gathers = gathers || !strides[value.operands[0]].is(1);
    }
    cost += ir::cost_of(value);
    if (value.dtype == uint32) word_cost += ir::cost_of(value);
  }
  for (const ir::Effect& effect : kernel.effects) {
    const int size = itemsize(kernel[effect.value].dtype);
    if (axis < kernel.grid) narrowest = std::min(narrowest, size), widest = std::max(widest, size);
  }
  const int registers = cost > 24 ? 1 : 2;
  int width = std::min(target.vector_bytes / narrowest, registers * target.vector_bytes / widest);
  // A hash is one long chain of 32-bit steps, with a few wider ones at its ends. It needs few
  // registers, so two vectors at a time can hide each step's latency.
  if (word_cost > 64) {
    const bool folds = kernel.has(Code::reduce) || kernel.has(Code::scan);
    width = (folds || 2 * word_cost < cost ? 1 : 2) * target.vector_bytes / 4;
  }
  // A row that is found through an index is best taken whole: each instruction saved lets the
  // processor wait for more rows at once.
  const ir::Size extent = kernel.axes[axis].extent;
  if (axis == kernel.grid - 1 && kernel.has(Code::check) && cost <= 8 && extent.bound() &&
      extent.value <= 64 && extent.value * widest <= 8 * target.vector_bytes) {
    width = 64;
  }
  // A kernel that holds whole matrices has no registers to spare.
  if (gathers) width = std::min(cost > 100 ? width : std::max(width, 8), target.vector_bytes / 4);
  if (kernel.axes[axis].length <= ir::Length::small && !kernel.axes[axis].extent.bound())
    width = std::min(width, 16);
  if (extent.bound()) {
    width = std::min(width, static_cast<int>(std::bit_ceil(static_cast<unsigned>(extent.value))));
  }
  if (axis == kernel.scan_axis() && scans_in_lanes(kernel)) return ir::Order::scan_lanes;
  return std::max(width, 4);
}

Vectors choose_vectors(const ir::Kernel& kernel, CpuTarget target) {
  ir::AxisSet possible = 0;
  for (ir::ValueId id = 0; id < kernel.size(); ++id) {
    if (kernel[id].code == Code::reduce && may_run_along(kernel, id)) {
      possible |= ir::only(kernel[id].slot);
    }
  }
  const CostModel model(kernel, target);
  Vectors best;
  double least = std::numeric_limits<double>::infinity();
  for (const int axis : candidates(kernel)) {
    if (axis == none && possible == 0 && least < std::numeric_limits<double>::infinity()) continue;
    Vectors vectors{axis, possible};
    double cost = model.cost(vectors);
    for (int inner = kernel.grid; inner < std::ssize(kernel.axes); ++inner) {
      if (!has(possible, inner) || (inner == kernel.scan_axis() && scans_in_lanes(kernel)))
        continue;
      const Vectors without{axis, vectors.along & ~ir::only(inner)};
      if (const double other = model.cost(without); other < cost) vectors = without, cost = other;
    }
    if (cost < 0.9 * least) best = vectors, least = cost;
  }
  return best;
}

}  // namespace weft::codegen
