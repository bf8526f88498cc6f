// Reductions and scans. ir/graph/order.hpp says in which order they join their elements.
#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>
#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/reductions.hpp>

#include "engine/operands/combine.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/primitives/definition.hpp"
#include "engine/transforms/autodiff/cofactors.hpp"
#include "ir/kernel/folds.hpp"
#include "ir/kernel/points.hpp"

namespace weft {
namespace {

using namespace rules;

ir::AxisSet axes_of(const Lowering& to, const Point& point) {
  ir::AxisSet axes = 0;
  for (const ir::Index& index : point) axes |= to.build.axes_of(index);
  return axes;
}

bool is_gathered(const Lowering& to, const Point& point) {
  const auto is_read = [&](ir::Index::Term term) {
    const Code code = to.build.kernel[term.value].code;
    return code == Code::check || code == Code::position || code == Code::search;
  };
  return std::ranges::any_of(
      point, [&](const ir::Index& x) { return std::ranges::any_of(x.terms, is_read); });
}

Code code_of(const ir::Node& fold) {
  return fold.kind == Primitive::scan ? Code::scan : Code::reduce;
}

/// Joins the first `count` elements along `axes` one by one, as plain arithmetic.
ValueId unroll(Lowering& to, const ir::Node& node, Point point, const std::vector<int>& axes,
               std::int64_t count) {
  std::vector<ValueId> terms;
  for (std::int64_t k = 0; k < count; ++k) {
    spread(to.build, k, axes, to.graph[node.operands[0]].shape, point);
    terms.push_back(to.at(node.operands[0], point));
  }
  return add_unrolled(to.build, code_of(node), node.combine, terms,
                      fold_of(to.graph, node).order.lanes);
}

// Out of line, so that a level of the recursion takes little stack.
[[gnu::noinline]] ValueId fold_along(Lowering& to, const ir::Node& node, int axis, ValueId x,
                                     bool gathered) {
  const ir::Fold fold = fold_of(to.graph, node);
  ir::Value value{code_of(node), node.dtype, {x}, axis};
  value.combine = node.combine;
  value.order = fold.order;
  if (value.has_parts()) value.sizes = {{fold.chunk}};
  const ir::Folded folded = add_fold(to.build, value, {fold.length});
  for (const ValueId part : folded.folds) to.note_fold(node, part, gathered);
  return folded.result;
}

struct Fold : ir::Rules, OneResult {
  std::string label(const ir::Node& node) const override {
    return fmt::format("{} {}", name_of(node.kind), name_of(node.combine));
  }
  Dependence dependence(const ir::Node& form) const override { return dependence_of(form.combine); }

  Fault verify(const ir::Graph& graph, const ir::Node& node) const override {
    return is_half(graph[node.operands[0]].dtype) ? "works in a 16-bit float" : nullptr;
  }
};

/// Where a reduction may stop, if its first axis has a limit.
[[gnu::noinline]] ValueId limit_of(Lowering& to, const ir::Node& node, const ir::Fold& fold) {
  const ir::Extents& shape = to.graph[node.operands[0]].shape;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (!node.joins(axis) || shape[axis] == 1) continue;
    const ValueId rows = to.limit(node, node.rank() + axis);
    if (rows == ir::none || fold.length == shape[axis]) return rows;
    const auto size = [&](Dim n) { return to.build.value_of(ir::Index(n)); };
    const auto apply = [&](ir::Op op, ValueId a, Dim b) {
      return to.build.elementwise(op, int64, {a, size(b)});
    };
    const ValueId within = apply(ir::Op::minimum, apply(ir::Op::maximum, rows, 0), shape[axis]);
    return apply(ir::Op::multiply, within, fold.length / shape[axis]);
  }
  return ir::none;
}

/// A reduction's result, over the shape of its operand `x`.
Array spread_over(const Array& x, AxisSet axes, const Array& reduced) {
  View view(reduced);
  for (int axis = 0, next = 0; axis < x.ndim(); ++axis) {
    if (has(axes, axis)) {
      view.repeat(x.shape(axis));
    } else {
      view.keep(reduced.ndim() == x.ndim() ? axis : next++);
    }
  }
  return view.build();
}

struct Reduce final : Fold {
  ValueId lower(Lowering& to, const ir::Node& node, const Point& point) const override {
    const ir::Node& x = to.graph[node.operands[0]];
    Point inner(x.rank());
    std::vector<int> joined;
    for (int axis = 0, next = 0; axis < x.rank(); ++axis) {
      if (node.joins(axis)) {
        joined.push_back(axis);
      } else {
        inner[axis] = point[node.rank() == x.rank() ? axis : next++];
      }
    }
    const ir::Fold fold = fold_of(to.graph, node);
    if (to.unrolls(fold) && !finds_position(node.combine))
      return unroll(to, node, std::move(inner), joined, fold.length);
    if (to.region().guard != ir::none) return to.refuse(node, point);
    const int axis =
        to.build.axis(fold.length, ir::deepest(axes_of(to, point)), limit_of(to, node, fold));
    spread(to.build, to.build.along(axis), joined, x.shape, inner);
    return fold_along(to, node, axis, to.at(node.operands[0], inner), is_gathered(to, point));
  }

  MaybeDifferential jvp(const Operation& operation, Differentials tangents) const override {
    const Array &x = operation.operands[0], &y = operation.result();
    const auto axes = static_cast<AxisSet>(operation.form.attributes[0]);
    const auto total = [&](Combine how, const Differential& terms) {
      return terms.moved([&](const Array& part) {
        return primitive::reduce(part.dtype() == bool_ ? Combine::max : how, part, axes,
                                 y.ndim() == x.ndim());
      });
    };
    const Differential& t = *tangents[0];
    if (dependence(operation.form) == Dependence::linear) return total(operation.form.combine, t);
    if (operation.form.combine == Combine::multiply)
      return total(Combine::add, t.with(t.amounts * product_of_others(x, axes)));
    const Array tied = attains(x, spread_over(x, axes, y));
    const Differential sum = total(Combine::add, t.only(tied));
    return Differential{sum.amounts / total(Combine::add, {astype(tied, x.dtype())}).amounts,
                        t.selected ? sum.selected : std::nullopt};
  }

  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    const Array &x = operation.operands[0], &y = operation.result();
    const auto axes = static_cast<AxisSet>(operation.form.attributes[0]);
    const auto spread = [&](const Array& reduced) { return spread_over(x, axes, reduced); };
    const auto shared_among = [&](Operand count) {
      return Differential{g.amounts / std::move(count), g.selected}.moved(spread);
    };
    const Combine combine = operation.form.combine;
    if (combine == Combine::add) return sums.add(x, g.moved(spread));
    if (combine == Combine::mean) return sums.add(x, shared_among(joined_count(x, axes)));
    if (combine == Combine::multiply) {
      const Differential each = g.moved(spread);
      return sums.add(x, each.with(each.amounts * product_of_others(x, axes)));
    }
    const Array tied = attains(x, spread(y)), ones = astype(tied, x.dtype());
    sums.add(
        x,
        shared_among(primitive::reduce(Combine::add, ones, axes, y.ndim() == x.ndim())).only(tied));
  }

  Results batch(const Batch& batch) const override {
    ir::Node form = batch.widened();
    form.attributes[0] *= 2;
    return primitive::like(form, std::array{batch.whole(0)});
  }
};

/// For a running minimum or maximum, the positions of the elements that it has kept.
Arrays latest_extremes(const Operation& scan) {
  const Array& x = scan.operands[0];
  const int axis = scan.form.axis();
  const Array place = primitive::iota(x.shape(axis), 0, 1, x.ndim() - 1 - axis);
  return positions_along(shape_of(x), axis,
                         cummax(where(attains(x, scan.result()), place, 0), axis));
}

Array running_sum(const Array& x, int axis) {
  return primitive::scan(combine_for(Combine::add, x.dtype()), x, axis);
}

struct Scan final : Fold {
  ValueId lower(Lowering& to, const ir::Node& node, const Point& point) const override {
    const Dim length = node.shape[node.axis()];
    const ir::Index& index = point[node.axis()];
    const bool is_guarded = to.region().guard != ir::none;
    const ir::Fold fold = fold_of(to.graph, node);
    if (to.unrolls(fold) && fold.order.lanes == 1 && index.is_constant() && !is_guarded)
      return unroll(to, node, point, {node.axis()}, index.offset + 1);
    // Otherwise it must be read in order, from its start, by the deepest loop that it depends on.
    const ir::Kernel& kernel = to.build.kernel;
    const ValueId plain = index.plain();
    const int axis =
        plain != ir::none && kernel[plain].code == Code::axis ? kernel[plain].slot : ir::none;
    Point others = point;
    others[node.axis()] = 0;
    if (axis == ir::none || ir::deepest(axes_of(to, others)) >= axis || is_guarded ||
        !kernel.axes[axis].extent.is(length)) {
      return to.refuse(node, point);
    }
    return fold_along(to, node, axis, to.at(node.operands[0], point), false);
  }

  MaybeDifferential jvp(const Operation& operation, Differentials tangents) const override {
    const Array& x = operation.operands[0];
    const int axis = operation.form.axis();
    const Differential& t = *tangents[0];
    if (operation.form.combine == Combine::add)
      return t.moved([&](const Array& part) { return running_sum(part, axis); });
    if (operation.form.combine == Combine::multiply) return push_forward_cumprod(x, axis, t);
    const Arrays latest = latest_extremes(operation);
    return t.moved([&](const Array& part) { return primitive::gather(part, latest, shape_of(x)); });
  }

  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    const Array& x = operation.operands[0];
    const int axis = operation.form.axis();
    const auto backwards = [&](const Array& part) {
      return flip(running_sum(flip(part, axis), axis), axis);
    };
    if (operation.form.combine == Combine::add) return sums.add(x, g.moved(backwards));
    if (operation.form.combine == Combine::multiply)
      return sums.add(x, pull_back_cumprod(x, axis, g));
    sums.add_at(x, latest_extremes(operation), g);
  }

  Results batch(const Batch& batch) const override {
    return primitive::scan(batch.form.combine, batch.whole(0), batch.form.axis() + 1);
  }
};

}  // namespace

const primitive::Definition primitive::reduce_rules = define<Reduce>();
const primitive::Definition primitive::scan_rules = define<Scan>();

Array primitive::reduce(Combine combine, const Array& x, std::uint32_t axes, bool keep_axes) {
  Shape shape;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const bool joined = (axes >> axis & 1) != 0;
    if (!joined || keep_axes) shape.push_back(joined ? 1 : shape_of(x)[axis]);
  }
  const DType dtype = ir::finds_position(combine) ? int64 : x.dtype();
  if (is_empty(x)) {
    const std::uint64_t bits =
        combine == Combine::add || is_complex(dtype) ? 0 : ir::identity_bits(combine, dtype);
    return placed(number(bits, dtype, shape), engine::place_of(x));
  }
  return make({Primitive::reduce, dtype, shape, {axes}, {}, combine}, {&x});
}

Array primitive::scan(Combine combine, const Array& x, int axis) {
  return make({Primitive::scan, x.dtype(), shape_of(x), {axis}, {}, combine}, {&x});
}

}  // namespace weft
