// Reading and writing at positions that are held in arrays.
#include <fmt/format.h>
#include <weft/creation.hpp>
#include <weft/elementwise.hpp>
#include <weft/layout.hpp>

#include "engine/primitives/definition.hpp"
#include "engine/transforms/autodiff/cofactors.hpp"

namespace weft {
namespace {

using namespace rules;

Fault check_positions(const ir::Graph& graph, std::span<const ir::NodeId> positions,
                      const ir::Extents& domain) {
  for (const ir::NodeId id : positions) {
    if (graph[id].dtype != int64) return "has positions that are not int64";
    if (!ir::broadcasts(graph[id].shape, domain)) return "has positions that do not broadcast";
  }
  return nullptr;
}

// An operand such as `zeros` ignores its index, which still has to be checked.
// Out of line, so that a level of the recursion takes little stack.
[[gnu::noinline]] ValueId depending_on(Lowering& to, ValueId position, ValueId value) {
  const ir::Kernel& kernel = to.build.kernel;
  const Code code = kernel[position].code;
  if (code == Code::axis || code == Code::number || kernel[position].operands.empty()) return value;
  const std::vector<bool> used = needed_by(kernel, value);
  const std::vector<bool> wanted = needed_by(kernel, position);
  for (ValueId id = 0; id <= position; ++id) {
    const bool may_fail = kernel[id].code == Code::check || kernel[id].code == Code::load;
    if (!wanted[id] || used[id] || !may_fail) continue;
    const ValueId any = to.build.elementwise(ir::Op::equal, bool_, {position, position});
    return to.build.elementwise(ir::Op::select, kernel[value].dtype, {any, value, value});
  }
  return value;
}

struct Gather final : ir::Rules, Moves {
  Fault verify(const ir::Graph& graph, const ir::Node& node) const override {
    if (std::ssize(node.operands) != 1 + graph[node.operands[0]].rank())
      return "lacks a position for each axis";
    return check_positions(graph, std::span(node.operands).subspan(1), node.shape);
  }

  ValueId lower(Lowering& to, const ir::Node& node, const Point& point) const override {
    const ir::NodeId x = node.operands[0];
    const std::span positions = std::span(node.operands).subspan(1);
    ValueId result = to.at(x, to.positions(positions, to.graph[x].shape, point));
    for (const ir::NodeId id : positions)
      result = depending_on(to, to.broadcast(id, point), result);
    return result;
  }

  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    sums.add_at(operation.operands[0], std::span(operation.operands).subspan(1), g);
  }

  Results batch(const Batch& batch) const override {
    const int rank = batch.form.rank();
    Arrays positions;
    if (batch.operands[0].is_mapped) positions.push_back(batch.positions(rank));
    for (std::size_t k = 1; k < batch.operands.size(); ++k)
      positions.push_back(batch.aligned(k, rank));
    return primitive::gather(batch.operands[0].array, positions, ir::pinned(batch.widened().shape));
  }
};

/// A scatter's derivatives, which share its parts.
class Updates {
 public:
  explicit Updates(const Operation& operation)
      : target_(operation.operands[0]),
        values_(operation.operands[1]),
        result_(operation.result()),
        positions_(std::span(operation.operands).subspan(2, target_.ndim())),
        shape_(ir::pinned(operation.form.attributes)),
        combine_(operation.form.combine) {
    if (operation.operands.size() > 2 + positions_.size()) mask_ = operation.operands.back();
  }

  void pull_back(const Differential& g, Cotangents& sums) const {
    if (sums.wants(target_)) sums.add(target_, in_target(g));
    if (sums.wants(values_)) sums.add(values_, mask_ ? in_values(g).only(*mask_) : in_values(g));
  }

  Differential push_forward(const MaybeDifferential& target,
                            const MaybeDifferential& values) const {
    Differential t = or_none(target, target_), u = or_none(values, values_).fitted(shape_);
    if (combine_ == Combine::multiply) {
      t = t.with(scatter(combine_, t.amounts, values_));
      u = u.with(u.amounts * other_factors());
    } else if (combine_ == Combine::min || combine_ == Combine::max) {
      t = t.only(attains(target_, result_));
      u = u.only(attains(values_, gather(result_)));
    }
    if (combine_ == Combine::assign) {
      Differential result{scatter(combine_, t.amounts, u.amounts)};
      if (t.selected || u.selected) result.selected = scatter(combine_, t.mask(), u.mask());
      return result;
    }
    const DType dtype = working_dtype(target_.dtype());
    Differential sum{scatter(Combine::add, astype(t.amounts, dtype), astype(u.amounts, dtype))};
    if (t.selected) sum.selected = scatter(Combine::max, *t.selected, u.mask());
    if (dependence_of(combine_) == Dependence::piecewise) sum.amounts = sum.amounts / ties();
    return sum;
  }

 private:
  Differential in_target(const Differential& g) const {
    if (combine_ == Combine::add) return g;
    if (combine_ == Combine::multiply) return g.with(scatter(combine_, g.amounts, values_));
    if (combine_ != Combine::assign)
      return Differential{g.amounts / ties(), g.selected}.only(attains(target_, result_));
    const Differential all{g.amounts, g.mask()};
    return all.moved(
        [&](const Array& part) { return scatter(combine_, part, constant(0, part.dtype())); });
  }

  Differential in_values(const Differential& g) const {
    const auto gathered = [&](const Array& amounts) {
      return Differential{amounts, g.selected}.moved(
          [&](const Array& part) { return gather(part); });
    };
    if (combine_ == Combine::min || combine_ == Combine::max)
      return gathered(g.amounts / ties()).only(attains(values_, gather(result_)));
    const Differential each = gathered(g.amounts);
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
    const Array serial = reshape(primitive::iota(ir::product(shape_)), shape_);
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
    const Array places = gather(reshape(primitive::iota(target_.size()), shape_of(target_)));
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

struct Scatter final : ir::NoFormula, OneResult {
  std::string label(const ir::Node& node) const override {
    return fmt::format("{} {}", name_of(node.kind), name_of(node.combine));
  }
  Dependence dependence(const ir::Node& form) const override { return dependence_of(form.combine); }

  Fault verify(const ir::Graph& graph, const ir::Node& node) const override {
    if (std::ssize(node.operands) < 2 + node.rank()) return "lacks a position for each axis";
    const ir::Node& values = graph[node.operands[1]];
    if (values.dtype != node.dtype) return "mixes dtypes";
    if (!ir::broadcasts(values.shape, node.attributes)) return "does not broadcast";
    return check_positions(graph, node.scatter_positions(), node.attributes);
  }

  ir::Effect write(Lowering& to, const ir::Node& node, const Point& point) const override {
    ir::Effect effect{.action = ir::Action::scatter, .combine = node.combine};
    effect.index = to.target_index(node, to.positions(node.scatter_positions(), node.shape, point));
    effect.value = to.broadcast(node.operands[1], point);
    if (node.scatter_mask() != ir::none) effect.guard = to.broadcast(node.scatter_mask(), point);
    if (effect.guard != ir::none && to.build.is_true(effect.guard)) effect.guard = ir::none;
    return effect;
  }

  MaybeDifferential jvp(const Operation& operation, Differentials tangents) const override {
    return Updates(operation).push_forward(tangents[0], tangents[1]);
  }

  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    Updates(operation).pull_back(g, sums);
  }

  Results batch(const Batch& batch) const override {
    const Shape updates = ir::pinned(batch.form.attributes);
    const int rank = static_cast<int>(updates.size());
    Arrays positions{batch.positions(rank)};
    for (int axis = 0; axis < batch.form.rank(); ++axis)
      positions.push_back(batch.aligned(2 + axis, rank));
    std::optional<Array> mask;
    if (batch.operands.size() > 1 + positions.size())
      mask = batch.aligned(batch.operands.size() - 1, rank);
    if (batch.updates_state)
      mask =
          mask ? padded_to_rank(*batch.active, rank) & *mask : padded_to_rank(*batch.active, rank);
    return primitive::scatter(batch.form.combine, batch.whole(0), positions, batch.aligned(1, rank),
                              stacked(batch.size, updates), mask);
  }
};

}  // namespace

const primitive::Definition primitive::gather_rules = define<Gather>();
const primitive::Definition primitive::scatter_rules = define<Scatter>();

Array primitive::gather(const Array& x, std::span<const Array> positions, const Shape& shape) {
  return make({Primitive::gather, x.dtype(), shape}, {&x}, positions);
}

Array primitive::scatter(Combine combine, const Array& target, std::span<const Array> positions,
                         const Array& values, const Shape& shape,
                         const std::optional<Array>& mask) {
  if (ops::checked_size("an update", shape) == 0) return target;
  Arrays rest(positions.begin(), positions.end());
  if (mask) rest.push_back(*mask);
  return make({Primitive::scatter, target.dtype(), shape_of(target), shape, {}, combine},
              {&target, &values}, rest);
}

}  // namespace weft
