#include "engine/transforms/derivatives.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/products.hpp>
#include <weft/reductions.hpp>

#include "engine/ops/promote.hpp"
#include "engine/ops/views.hpp"
#include "engine/transforms/cofactors.hpp"
#include "engine/walk.hpp"

namespace weft::transforms {

using namespace ops;
using ir::Combine;
using ir::Primitive;
using primitive::iota;

namespace {

void elementwise(const Operation& operation, const Array& g, Cotangents& sums) {
  for (std::size_t k = 0; k < operation.operands.size(); ++k) {
    if (!sums.wants(operation.operands[k])) continue;
    if (const auto amounts = times_slope(operation, k, g))
      sums.add(operation.operands[k], *amounts);
  }
}

// A view of all of `x` is undone by another view. A part is added where it came from.
void view(const ir::Node& form, const Array& x, const Array& g, Cotangents& sums) {
  std::vector<int> reader(x.ndim(), ir::none), repeating;
  for (int axis = 0; axis < form.rank(); ++axis) {
    if (form.view_source(axis) != ir::none) {
      reader[form.view_source(axis)] = axis;
    } else if (form.shape[axis] > 1) {
      repeating.push_back(axis);
    }
  }
  const Array amounts = sum(g, repeating, keepdims);
  if (amounts.size() == x.size()) {
    View inverse(amounts);
    for (int source = 0; source < x.ndim(); ++source) {
      if (const int axis = reader[source]; axis == ir::none) {
        inverse.repeat(1);
      } else {
        inverse.keep(axis, {form.view_start(source), form.shape[axis], form.view_step(axis)});
      }
    }
    return sums.add(x, inverse.build());
  }
  Arrays positions;
  for (int source = 0; source < x.ndim(); ++source) {
    const int axis = reader[source];
    const std::int64_t start = form.view_start(source);
    positions.push_back(axis == ir::none ? constant(start, int64)
                                         : iota(form.shape[axis], start, form.view_step(axis),
                                                form.rank() - 1 - axis));
  }
  sums.add_at(x, positions, amounts);
}

void cycle(const ir::Node& form, const Array& x, const Array& g, Cotangents& sums) {
  const int axis = form.axis();
  const std::int64_t start = form.attributes[1], period = x.shape(axis), extent = form.shape[axis];
  if (extent == period) return sums.add(x, roll(g, start, axis));
  const Array line =
      with_trailing(primitive::cycle(iota(period), 0, start, extent), form.rank() - 1 - axis);
  sums.add_at(x, positions_along(shape_of(g), axis, line), g);
}

void concatenation(int axis, const Arrays& pieces, const Array& g, Cotangents& sums) {
  std::int64_t start = 0;
  for (const Array& piece : pieces) {
    if (sums.wants(piece)) sums.add(piece, slice_axis(g, axis, {start, piece.shape(axis)}));
    start += piece.shape(axis);
  }
}

Array reduction(const ir::Node& form, const Array& x, const Array& y, const Array& g) {
  const auto axes = static_cast<AxisSet>(form.attributes[0]);
  const auto spread = [&](const Array& reduced) {
    View view(reduced);
    for (int axis = 0, next = 0; axis < x.ndim(); ++axis) {
      if (has(axes, axis)) {
        view.repeat(x.shape(axis));
      } else {
        view.keep(reduced.ndim() == x.ndim() ? axis : next++);
      }
    }
    return view.build();
  };
  if (form.combine == Combine::add) return spread(g);
  if (form.combine == Combine::multiply) return spread(g) * product_of_others(x, axes);
  const Array tied = attains(x, spread(y));
  const Array ties =
      primitive::reduce(Combine::add, astype(tied, x.dtype()), axes, g.ndim() == x.ndim());
  return where(tied, spread(g / ties), 0);
}

void scan(const ir::Node& form, const Array& x, const Array& y, const Array& g, Cotangents& sums) {
  const int axis = form.axis();
  if (form.combine == Combine::add) return sums.add(x, flip(cumsum(flip(g, axis), axis), axis));
  if (form.combine == Combine::multiply) return sums.add(x, pull_back_cumprod(x, y, axis, g));
  const Array place = iota(x.shape(axis), 0, 1, x.ndim() - 1 - axis);
  const Array latest = cummax(where(attains(x, y), place, 0), axis);
  sums.add_at(x, positions_along(shape_of(x), axis, latest), g);
}

/// The rules for a scatter, which share its parts.
class Scatter {
 public:
  explicit Scatter(const Operation& operation)
      : target_(operation.operands[0]),
        values_(operation.operands[1]),
        result_(operation.result),
        positions_(std::span(operation.operands).subspan(2, target_.ndim())),
        shape_(operation.form.attributes),
        combine_(operation.form.combine) {
    if (operation.operands.size() > 2 + positions_.size()) mask_ = operation.operands.back();
  }

  void differentiate(const Array& g, Cotangents& sums) const {
    if (sums.wants(target_)) sums.add(target_, in_target(g));
    if (sums.wants(values_)) {
      const Array amounts = in_values(g);
      sums.add(values_, mask_ ? where(*mask_, amounts, 0) : amounts);
    }
  }

 private:
  Array in_target(const Array& g) const {
    switch (combine_) {
      case Combine::add: return g;
      case Combine::assign: return scatter(combine_, g, constant(0, g.dtype()));
      case Combine::multiply: return scatter(combine_, g, values_);
      default: return where(attains(target_, result_), g / ties(), 0);
    }
  }

  Array in_values(const Array& g) const {
    switch (combine_) {
      case Combine::add: return gather(g);
      case Combine::assign: return may_repeat() ? where(is_last(), gather(g), 0) : gather(g);
      case Combine::multiply: return gather(g) * (gather(target_) * other_factors());
      default: return where(attains(values_, gather(result_)), gather(g / ties()), 0);
    }
  }

  Array gather(const Array& x) const { return primitive::gather(x, positions_, shape_); }

  Array scatter(Combine combine, const Array& x, const Array& values) const {
    return primitive::scatter(combine, x, positions_, values, shape_, mask_);
  }

  /// False if a ramp of positions runs along each axis of the updates, as for a slice.
  bool may_repeat() const {
    const auto lock = engine::lock_graphs();
    std::int64_t distinct = 1;
    AxisSet ramps = 0;
    for (const Array& position : positions_) {
      const Node& node = Handle::node(position);
      if (node.kind != Primitive::iota || node.attributes[1] == 0) continue;
      if (!has(ramps, position.ndim() - 1)) distinct *= position.size();
      ramps |= only(position.ndim() - 1);
    }
    return distinct < ir::product(shape_);
  }

  /// Whether an update is the last at its position.
  Array is_last() const {
    const Array serial = reshape(iota(ir::product(shape_)), shape_);
    return gather(scatter(Combine::assign, full_like(target_, -1, int64), serial)) == serial;
  }

  /// How many of the values that met in each element are the one that was kept.
  Array ties() const {
    const DType dtype = working_dtype(target_.dtype());
    return scatter(Combine::add, astype(attains(target_, result_), dtype),
                   astype(attains(values_, gather(result_)), dtype));
  }

  /// The product of the other updates at each one's position.
  Array other_factors() const {
    if (!may_repeat()) return constant(1, values_.dtype());
    const Array places = gather(reshape(iota(target_.size()), shape_of(target_)));
    const Array factors = broadcast_to(mask_ ? where(*mask_, values_, 1) : values_, shape_);
    return reshape(product_of_others_by_key(flatten(factors), flatten(places)), shape_);
  }

  const Array &target_, &values_, &result_;
  std::span<const Array> positions_;
  std::optional<Array> mask_;
  Shape shape_;
  Combine combine_;
};

void product(const Array& a, const Array& b, const Array& g, Cotangents& sums) {
  if (sums.wants(a)) sums.add(a, matmul(g, moveaxis(b, -1, -2)));
  if (sums.wants(b)) sums.add(b, matmul(moveaxis(a, -1, -2), g));
}

Array copied_back(const ir::Node& form, const Array& g) {
  if (form.attributes.empty()) return g;
  return g.to(detail::Access::device(static_cast<int>(form.attributes[0])));
}

/// Whether the result is linear in all its float operands together.
bool is_linear(const ir::Node& form) {
  using enum ir::Op;
  switch (form.kind) {
    case Primitive::elementwise:
      return form.op == add || form.op == subtract || form.op == negate || form.op == cast ||
             form.op == select;
    case Primitive::scatter:
    case Primitive::reduce:
    case Primitive::scan: return form.combine == Combine::add || form.combine == Combine::assign;
    default: return form.kind != Primitive::sort && form.kind != Primitive::matmul;
  }
}

bool is_bilinear(const ir::Node& form) {
  return form.kind == Primitive::matmul ||
         (form.kind == Primitive::elementwise && form.op == ir::Op::multiply);
}

}  // namespace

bool reads_operand(const ir::Node& form, DType operand, bool other_varies) {
  if (!is_float(operand)) return true;
  return is_bilinear(form) ? other_varies : !is_linear(form);
}

bool reads_result(const ir::Node& form) { return !is_linear(form) && !is_bilinear(form); }

void differentiate(const Operation& operation, const Array& g, Cotangents& sums) {
  const auto& [form, operands, y] = operation;
  const Array& x = operands.front();
  switch (form.kind) {
    case Primitive::elementwise: return elementwise(operation, g, sums);
    case Primitive::copy: return sums.add(x, copied_back(form, g));
    case Primitive::reshape: return sums.add(x, reshape(g, shape_of(x)));
    case Primitive::view: return view(form, x, g, sums);
    case Primitive::cycle: return cycle(form, x, g, sums);
    case Primitive::concatenate: return concatenation(form.axis(), operands, g, sums);
    case Primitive::gather: return sums.add_at(x, std::span(operands).subspan(1), g);
    case Primitive::scatter: return Scatter(operation).differentiate(g, sums);
    case Primitive::reduce: return sums.add(x, reduction(form, x, y, g));
    case Primitive::scan: return scan(form, x, y, g, sums);
    case Primitive::sort:
      return sums.add_at(x, positions_along(shape_of(x), x.ndim() - 1, primitive::argsort(x)), g);
    case Primitive::compact:
      return sums.add_at(x, std::array{primitive::compact(iota(x.size()), {operands[1], y.size()})},
                         g);
    case Primitive::matmul: return product(x, operands[1], astype(g, x.dtype()), sums);
    default: throw InternalError("a primitive that gives floats has no derivative");
  }
}

}  // namespace weft::transforms
