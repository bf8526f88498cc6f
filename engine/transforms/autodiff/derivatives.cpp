#include "engine/transforms/autodiff/derivatives.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/products.hpp>
#include <weft/reductions.hpp>

#include "engine/operands/combine.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/views.hpp"
#include "engine/transforms/autodiff/cofactors.hpp"

namespace weft::transforms {

using namespace ops;
using ir::Combine;
using ir::Primitive;
using primitive::iota;

namespace {

void elementwise(const Operation& operation, const Cotangent& g, Cotangents& sums) {
  for (std::size_t k = 0; k < operation.operands.size(); ++k) {
    if (!sums.wants(operation.operands[k])) continue;
    if (auto share = times_slope(operation, k, g))
      sums.add(operation.operands[k], std::move(*share));
  }
}

// A view of each element of `x` once is undone by another view. Any other is added where it came
// from. Several axes may walk one of `x`, as those of a sliding window do.
void view(const ir::Node& form, const Array& x, const Cotangent& g, Cotangents& sums) {
  std::vector<std::vector<int>> readers(x.ndim());
  AxisSet repeating = 0;
  for (int axis = 0; axis < form.rank(); ++axis) {
    if (form.view_source(axis) != ir::none) {
      readers[form.view_source(axis)].push_back(axis);
    } else if (form.shape[axis] > 1) {
      repeating |= only(axis);
    }
  }
  const Cotangent once = g.summed(repeating);
  const auto undo = [&](const Array& part) {
    View inverse(part);
    for (int source = 0; source < x.ndim(); ++source) {
      if (readers[source].empty()) inverse.repeat(1);
      for (const int axis : readers[source])
        inverse.keep(axis, {form.view_start(source), form.shape[axis], form.view_step(axis)});
    }
    return inverse.build();
  };
  const auto is_shared = [](const std::vector<int>& axes) { return axes.size() > 1; };
  if (once.amounts.size() == x.size() && std::ranges::none_of(readers, is_shared))
    return sums.add(x, once.moved(undo));

  Arrays positions;
  for (int source = 0; source < x.ndim(); ++source) {
    std::optional<Array> position;
    for (const int axis : readers[source]) {
      const Array steps = iota(form.shape[axis], position ? 0 : form.view_start(source),
                               form.view_step(axis), form.rank() - 1 - axis);
      position = position ? *position + steps : steps;
    }
    positions.push_back(position ? *position : constant(form.view_start(source), int64));
  }
  sums.add_at(x, positions, once);
}

void cycle(const ir::Node& form, const Array& x, const Cotangent& g, Cotangents& sums) {
  const int axis = form.axis();
  const std::int64_t start = form.attributes[1], period = x.shape(axis), extent = form.shape[axis];
  if (extent == period)
    return sums.add(x, g.moved([&](const Array& part) { return roll(part, start, axis); }));
  const Array line =
      with_trailing(primitive::cycle(iota(period), 0, start, extent), form.rank() - 1 - axis);
  sums.add_at(x, positions_along(form.shape, axis, line), g);
}

void concatenation(int axis, const Arrays& pieces, const Cotangent& g, Cotangents& sums) {
  std::int64_t start = 0;
  for (const Array& piece : pieces) {
    const auto cut = [&](const Array& all) {
      return slice_axis(all, axis, {start, piece.shape(axis)});
    };
    if (sums.wants(piece)) sums.add(piece, g.moved(cut));
    start += piece.shape(axis);
  }
}

Cotangent reduction(const ir::Node& form, const Array& x, const Array& y, const Cotangent& g) {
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
  const auto shared_among = [&](Operand count) {
    return Cotangent{g.amounts / std::move(count), g.selected}.moved(spread);
  };
  switch (form.combine) {
    case Combine::add: return g.moved(spread);
    case Combine::mean: return shared_among(joined_count(x, axes));
    case Combine::multiply: {
      const Cotangent each = g.moved(spread);
      return each.with(each.amounts * product_of_others(x, axes));
    }
    case Combine::min:
    case Combine::max: {
      const Array tied = attains(x, spread(y)), ones = astype(tied, x.dtype());
      return shared_among(primitive::reduce(Combine::add, ones, axes, y.ndim() == x.ndim()))
          .only(tied);
    }
    case Combine::argmin:
    case Combine::argmax:
    case Combine::assign: break;
  }
  throw InternalError("a reduction that gives no floats is differentiated");
}

void scan(const ir::Node& form, const Array& x, const Array& y, const Cotangent& g,
          Cotangents& sums) {
  const int axis = form.axis();
  const auto backwards = [&](const Array& part) {
    const Combine combine = combine_for(Combine::add, part.dtype());
    return flip(primitive::scan(combine, flip(part, axis), axis), axis);
  };
  if (form.combine == Combine::add) return sums.add(x, g.moved(backwards));
  if (form.combine == Combine::multiply) return sums.add(x, pull_back_cumprod(x, axis, g));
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

  void differentiate(const Cotangent& g, Cotangents& sums) const {
    if (sums.wants(target_)) sums.add(target_, in_target(g));
    if (sums.wants(values_)) sums.add(values_, mask_ ? in_values(g).only(*mask_) : in_values(g));
  }

 private:
  Cotangent in_target(const Cotangent& g) const {
    if (combine_ == Combine::add) return g;
    if (combine_ == Combine::multiply) return g.with(scatter(combine_, g.amounts, values_));
    if (combine_ != Combine::assign)
      return Cotangent{g.amounts / ties(), g.selected}.only(attains(target_, result_));
    const Cotangent all{g.amounts, g.selected.value_or(ones_like(target_, bool_))};
    return all.moved(
        [&](const Array& part) { return scatter(combine_, part, constant(0, part.dtype())); });
  }

  Cotangent in_values(const Cotangent& g) const {
    const auto gathered = [&](const Array& amounts) {
      return Cotangent{amounts, g.selected}.moved([&](const Array& part) { return gather(part); });
    };
    if (combine_ == Combine::min || combine_ == Combine::max)
      return gathered(g.amounts / ties()).only(attains(values_, gather(result_)));
    const Cotangent each = gathered(g.amounts);
    if (combine_ == Combine::multiply) return each.with(each.amounts * other_factors());
    return combine_ == Combine::assign && may_repeat() ? each.only(is_last()) : each;
  }

  Array gather(const Array& x) const { return primitive::gather(x, positions_, shape_); }

  Array scatter(Combine combine, const Array& x, const Array& values) const {
    return primitive::scatter(combine, x, positions_, values, shape_, mask_);
  }

  /// False if a ramp of positions runs along each axis of the updates, as for a slice.
  bool may_repeat() const {
    std::int64_t distinct = 1;
    AxisSet ramps = 0;
    for (const Array& position : positions_) {
      if (!is_ramp(position)) continue;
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

  /// The product of the target and the other updates, at each one's position.
  Array other_factors() const {
    if (!may_repeat()) return gather(target_);
    const Array places = gather(reshape(iota(target_.size()), shape_of(target_)));
    const Array factors = broadcast_to(mask_ ? where(*mask_, values_, 1) : values_, shape_);
    return reshape(
        product_of_others_by_key(flatten(factors), flatten(places), flatten(gather(target_))),
        shape_);
  }

  const Array &target_, &values_, &result_;
  std::span<const Array> positions_;
  std::optional<Array> mask_;
  Shape shape_;
  Combine combine_;
};

// A row or a column of the result that has nothing selected counts for nothing, whatever it was
// made of. A 16-bit product has a float32 result, which is at once rounded.
void product(const Array& a, const Array& b, const Cotangent& g, Cotangents& sums) {
  const Array amounts = astype(g.amounts, a.dtype());
  const auto any_along = [&](int axis) { return any(*g.selected, axis, keepdims); };
  const auto other = [&](const Array& x, int axis) {
    return moveaxis(g.selected ? where(any_along(axis), x, 0) : x, -1, -2);
  };
  const auto add = [&](const Array& x, int axis, const Array& share) {
    sums.add(x, g.selected ? Cotangent{share}.only(any_along(axis)) : Cotangent{share});
  };
  if (sums.wants(a)) add(a, -1, matmul(amounts, other(b, -2)));
  if (sums.wants(b)) add(b, -2, matmul(other(a, -1), amounts));
}

Array copied_back(const ir::Node& form, const Array& g) {
  if (form.attributes.empty()) return g;
  return g.to(detail::Access::device(static_cast<int>(form.attributes[0])));
}

/// How a result depends on its float operands.
enum class Nature : std::uint8_t {
  linear,     ///< in all of them together
  bilinear,   ///< in each of two
  piecewise,  ///< linear, but their values choose the piece
  curved,
};

Nature nature_of(ir::Op op) {
  using enum ir::Op;
  if (op == add || op == subtract || op == negate || op == cast || op == select)
    return Nature::linear;
  if (op == minimum || op == maximum) return Nature::piecewise;
  return op == multiply ? Nature::bilinear : Nature::curved;
}

Nature nature_of(Combine combine) {
  if (combine == Combine::min || combine == Combine::max) return Nature::piecewise;
  const bool is_linear =
      combine == Combine::add || combine == Combine::mean || combine == Combine::assign;
  return is_linear ? Nature::linear : Nature::curved;
}

// Here and in `differentiate`, a primitive that is left out does not compile.
Nature nature_of(const ir::Node& form) {
  using enum Primitive;
  switch (form.kind) {
    case elementwise: return nature_of(form.op);
    case scatter:
    case reduce:
    case scan: return nature_of(form.combine);
    case matmul: return Nature::bilinear;
    case sort: return Nature::piecewise;
    case view:
    case cycle:
    case reshape:
    case concatenate:
    case gather:
    case compact:
    case copy: return Nature::linear;
    case composite:
    case input:
    case number:
    case iota:
    case check:
    case search:
    case pack:
    case empty:
    case hash: break;
  }
  return Nature::curved;
}

}  // namespace

bool reads_operand(const ir::Node& form, DType operand, bool other_varies) {
  if (!is_float(operand)) return true;
  return nature_of(form) == Nature::bilinear ? other_varies : nature_of(form) != Nature::linear;
}

bool reads_result(const ir::Node& form) { return nature_of(form) > Nature::bilinear; }

bool multiplies_by_slope(const ir::Node& form, std::span<Node* const> operands) {
  const Nature nature = nature_of(form);
  if (nature == Nature::linear || nature == Nature::piecewise) return false;
  const auto is_harmless = [&](std::size_t k) {
    return is_number_that(*operands[k],
                          [](Number x) { return std::isnormal(to_double(x, float32)); });
  };
  if (form.kind != Primitive::elementwise) return true;
  if (form.op == ir::Op::multiply) return !is_harmless(0) && !is_harmless(1);
  return form.op != ir::Op::divide || !is_harmless(1);
}

void differentiate(const Operation& operation, const Cotangent& g, Cotangents& sums) {
  const ir::Node& form = operation.form;
  const Arrays& operands = operation.operands;
  const Array &x = operands.front(), &y = operation.result;
  switch (form.kind) {
    case Primitive::elementwise: return elementwise(operation, g, sums);
    case Primitive::composite: return differentiate_composite(operation, g, sums);
    case Primitive::copy:
      return sums.add(x, g.moved([&](const Array& part) { return copied_back(form, part); }));
    case Primitive::reshape:
      return sums.add(x, g.moved([&](const Array& part) { return reshape(part, shape_of(x)); }));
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
    case Primitive::matmul: return product(x, operands[1], g, sums);
    case Primitive::input:
    case Primitive::number:
    case Primitive::iota:
    case Primitive::check:
    case Primitive::search:
    case Primitive::pack:
    case Primitive::empty:
    case Primitive::hash: break;
  }
  throw InternalError("a primitive that does not take floats to floats is differentiated");
}

}  // namespace weft::transforms
