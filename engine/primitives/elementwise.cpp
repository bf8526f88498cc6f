// The operations of ir/graph/ops.hpp, on operands that broadcast.
#include <utility>

#include <weft/elementwise.hpp>

#include "engine/operands/arithmetic.hpp"
#include "engine/primitives/definition.hpp"
#include "engine/primitives/slopes.hpp"

namespace weft {
namespace {

using namespace rules;

/// A bit for each way of combining of which `x` is the identity. See ir::Node::fills_with.
std::int64_t folds_that_skip(const Array& x) {
  const Node& node = Handle::node(x);
  if (!node.is_single_number || node.watchers) return 0;
  std::int64_t folds =
      node.bits == 0 && node.dtype != bool_ ? 1 << static_cast<int>(Combine::add) : 0;
  for (const Combine how : {Combine::min, Combine::max, Combine::argmin, Combine::argmax}) {
    if (!is_half(node.dtype) && node.bits == ir::identity_bits(how, node.dtype))
      folds |= 1 << static_cast<int>(how);
  }
  return folds;
}

struct Elementwise final : ir::Rules, OneResult {
  std::string label(const ir::Node& node) const override { return std::string(info(node.op).name); }

  Fault verify(const ir::Graph& graph, const ir::Node& node) const override {
    std::vector<DType> dtypes;
    for (const ir::NodeId id : node.operands) {
      if (!ir::broadcasts(graph[id].shape, node.shape)) return "does not broadcast";
      dtypes.push_back(graph[id].dtype);
    }
    return check_types(node.op, node.dtype, dtypes);
  }

  ValueId lower(Lowering& to, const ir::Node& node, const Point& point) const override {
    std::vector<ValueId> operands;
    for (const ir::NodeId id : node.operands) operands.push_back(to.broadcast(id, point));
    return to.build.elementwise(node.op, node.dtype, std::move(operands));
  }

  Dependence dependence(const ir::Node& form) const override {
    using enum ir::Op;
    const ir::Op op = form.op;
    if (op == add || op == subtract || op == negate || op == cast || op == select)
      return Dependence::linear;
    if (op == minimum || op == maximum) return Dependence::piecewise;
    return op == multiply ? Dependence::bilinear : Dependence::curved;
  }

  MaybeDifferential jvp(const Operation& operation, Differentials tangents) const override {
    const Array& y = operation.result();
    MaybeDifferential sum;
    for (std::size_t k = 0; k < tangents.size(); ++k) {
      if (!tangents[k]) continue;
      Differential t = tangents[k]->fitted(shape_of(y));
      if (!is_half(y.dtype()) || is_half(t.amounts.dtype()))
        t.amounts = astype(t.amounts, working_dtype(y.dtype()));
      if (MaybeDifferential share = times_slope(operation, k, t))
        accumulate(sum, std::move(*share));
    }
    // Between two that are wholly selected, a choice leaves out nothing.
    const auto is_whole = [](const MaybeDifferential& t) { return t && !t->selected; };
    if (sum && std::ranges::count_if(tangents, is_whole) == 2) sum->selected.reset();
    return sum;
  }

  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    for (std::size_t k = 0; k < operation.operands.size(); ++k) {
      if (!sums.wants(operation.operands[k])) continue;
      if (MaybeDifferential share = times_slope(operation, k, g))
        sums.add(operation.operands[k], std::move(*share));
    }
  }

  Results batch(const Batch& batch) const override {
    Arrays operands;
    for (std::size_t k = 0; k < batch.operands.size(); ++k)
      operands.push_back(batch.aligned(k, batch.form.rank()));
    return primitive::like(batch.widened(), operands);
  }
};

}  // namespace

const primitive::Definition primitive::elementwise_rules = define<Elementwise>();

Array primitive::elementwise(Op op, DType dtype, const Shape& shape, const Array& a) {
  if (auto x = shape.empty() ? computed_at_once(op, dtype, {&a}) : std::nullopt)
    return std::move(*x);
  return make({Primitive::elementwise, dtype, shape, {}, op}, {&a});
}

Array primitive::elementwise(Op op, DType dtype, const Shape& shape, Array a, Array b) {
  if (auto x = shape.empty() ? computed_at_once(op, dtype, {&a, &b}) : std::nullopt)
    return std::move(*x);
  return make({Primitive::elementwise, dtype, shape, {}, op}, std::move(a), std::move(b));
}

Array primitive::elementwise(Op op, DType dtype, const Shape& shape, const Array& a, const Array& b,
                             const Array& c) {
  if (auto x = shape.empty() ? computed_at_once(op, dtype, {&a, &b, &c}) : std::nullopt)
    return std::move(*x);
  Form form{Primitive::elementwise, dtype, shape, {}, op};
  if (const std::int64_t folds = transforms::is_traced(Handle::node(a)) ? folds_that_skip(c) : 0;
      folds != 0)
    form.attributes.push_back(folds);
  return make(std::move(form), {&a, &b, &c});
}

}  // namespace weft
