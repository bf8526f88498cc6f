#include "ir/kernel/specialise.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace weft::ir {
namespace {

constexpr std::int64_t most_short = 16, most_small_bytes = 1 << 19;

// What varies is never compiled in, so that a loop's steps share their kernels.

bool is_short(Dim stride) {
  return !stride.varies() && stride >= -most_short && stride <= most_short;
}

Length length_of(Dim extent) {
  if (extent <= most_short) return Length::tiny;
  if (extent < 128) return Length::small;
  return extent <= 32768 ? Length::medium : Length::large;
}

class Specialiser {
 public:
  Specialiser(Kernel& kernel, Specialisation how, bool repeats)
      : kernel_(kernel),
        binds_(how != Specialisation::any_size),
        binds_long_(how == Specialisation::by_shape),
        repeats_(repeats) {}

  Extents run() {
    for (std::size_t axis = 0; axis < kernel_.axes.size(); ++axis)
      visit(kernel_.axes[axis], axis == 0);
    for (Value& value : kernel_.values) visit(value);
    if (kernel_.action() == Action::scatter) {
      const DType dtype = kernel_.buffers[kernel_.effects[0].buffer];
      kernel_.small_target =
          binds_ && kernel_.target_size.value * itemsize(dtype) <= most_small_bytes;
      unbind(kernel_.target_size);
    }
    if (kernel_.chunked) unbind(kernel_.chunk);
    kernel_.sizes = static_cast<int>(arguments_.size());
    return std::move(arguments_);
  }

 private:
  bool pays(Dim extent) const {
    return binds_ && !extent.varies() &&
           (extent <= most_short || (binds_long_ && extent <= 4096 &&
                                     std::has_single_bit(static_cast<std::uint64_t>(extent))));
  }

  void unbind(Size& size) {
    arguments_.push_back(size.value);
    size = {0, static_cast<int>(arguments_.size()) - 1};
  }

  void visit(Axis& axis, bool outermost) {
    const Dim extent = axis.extent.value;
    if (outermost && repeats_ && is_short(extent)) outermost = false;
    const bool is_only = kernel_.axes.size() == 1 && outermost;
    axis.length = binds_ && !is_only ? length_of(extent) : Length::large;
    // The outermost axis of a fold may be its columns.
    const bool folds = kernel_.has(Code::reduce) || kernel_.has(Code::scan);
    if (outermost && axis.length > (folds ? Length::small : Length::tiny))
      axis.length = Length::large;
    if (!outermost && axis.limit == none && pays(extent)) return;
    unbind(axis.extent);
    if (!binds_long_) axis.length = Length::large;
  }

  void visit(Value& value) {
    value.narrow = value.narrow && binds_;
    switch (value.code) {
      case Code::constant: return;
      case Code::affine: return visit_affine(value);
      case Code::quotient: return visit_quotient(value);
      default: std::ranges::for_each(value.sizes, [&](Size& size) { unbind(size); });
    }
  }

  void visit_affine(Value& value) {
    Size& offset = value.sizes.back();
    // An offset under a short stride names a field of a record, such as the y of (x, y, z).
    bool is_field = false;
    for (Size& factor : std::span(value.sizes).first(value.operands.size())) {
      if (factor.value.is(1) || factor.value.is(-1)) continue;
      if (binds_ && is_short(factor.value)) {
        is_field =
            is_field || (!offset.value.varies() && offset.value > 0 && offset.value < factor.value);
      } else {
        unbind(factor);
      }
    }
    if (!is_field && !(binds_ && offset.value.is(0))) unbind(offset);
  }

  void visit_quotient(Value& value) {
    const Dim divisor = value.sizes[0].value;
    if (pays(divisor)) return;
    const auto [multiplier, shift] = reciprocal_of(divisor, kernel_[value.operands[0]].narrow);
    value.sizes = {{divisor}, {static_cast<std::int64_t>(multiplier)}, {shift}};
    for (Size& size : value.sizes) unbind(size);
  }

  Kernel& kernel_;
  bool binds_, binds_long_, repeats_;
  Extents arguments_;
};

}  // namespace

Extents specialise(Kernel& kernel, Specialisation how, bool repeats) {
  return how == Specialisation::unfused ? number_sizes(kernel)
                                        : Specialiser(kernel, how, repeats).run();
}

void for_each_argument(Kernel& kernel, const std::function<void(Size&)>& visit) {
  const auto if_unbound = [&](Size& size) {
    if (!size.bound()) visit(size);
  };
  for (Axis& axis : kernel.axes) if_unbound(axis.extent);
  for (Value& value : kernel.values) std::ranges::for_each(value.sizes, if_unbound);
  if_unbound(kernel.target_size);
  if_unbound(kernel.chunk);
}

Extents number_sizes(Kernel& kernel) {
  Extents arguments;
  for_each_argument(kernel, [&](Size& size) {
    arguments.push_back(size.value);
    size = {0, static_cast<int>(arguments.size()) - 1};
  });
  kernel.sizes = static_cast<int>(arguments.size());
  return arguments;
}

}  // namespace weft::ir
