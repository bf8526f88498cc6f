// The primitives that find positions: checking an index, and searching a sorted table.
#include <utility>

#include <weft/elementwise.hpp>

#include "engine/operands/ragged.hpp"
#include "engine/primitives/definition.hpp"

namespace weft {
namespace {

using namespace rules;

struct Check final : ir::Rules, NoDerivative {
  Fault verify(const ir::Graph& graph, const ir::Node& node) const override {
    return is_integer(graph[node.operands[0]].dtype) ? nullptr : "checks what is not an integer";
  }

  ValueId lower(Lowering& to, const ir::Node& node, const Point& point) const override {
    const ValueId index = to.at(node.operands[0], point);
    const Dim wrap = node.attributes[0], limit = node.attributes[1];
    return to.build.add(
        {Code::check, int64, {index}, to.check(node), {{wrap}, {limit}}, to.region().guard},
        {0, limit - 1});
  }

  Results batch(const Batch& batch) const override {
    Array indices = batch.whole(0);
    if (batch.active)
      indices = where(padded_to_rank(*batch.active, batch.form.rank()), indices, false);
    return primitive::check(indices, batch.form.attributes[0], batch.form.attributes[1],
                            batch.source.site);
  }
};

struct Search final : ir::Rules, NoDerivative {
  Fault verify(const ir::Graph& graph, const ir::Node& node) const override {
    const DType dtype = graph[node.operands[0]].dtype;
    if (graph[node.operands[1]].dtype != dtype) return "mixes dtypes";
    return is_half(dtype) ? "works in a 16-bit float" : nullptr;
  }

  ValueId lower(Lowering& to, const ir::Node& node, const Point& point) const override {
    const ir::Node& table = to.graph[node.operands[0]];
    const ValueId needle = to.at(node.operands[1], point);
    ir::Value value{Code::search, int64, {needle}, to.table(table), {{table.size()}}};
    value.right = node.attributes[0] != 0;
    return to.build.add(std::move(value), {0, table.size()});
  }

  Results batch(const Batch& batch) const override {
    if (batch.operands[0].is_mapped) return Batching::batch(batch);
    return primitive::search(batch.operands[0].array, batch.whole(1),
                             batch.form.attributes[0] != 0);
  }
};

}  // namespace

const primitive::Definition primitive::check_rules = define<Check>();
const primitive::Definition primitive::search_rules = define<Search>();

Array primitive::check(const Array& indices, std::int64_t wrap, std::int64_t limit,
                       const CheckSite& site) {
  if (is_ragged(indices)) return ragged_like(indices, check(filled(indices, 0), wrap, limit, site));
  if (limit == 0 && indices.size() > 0) {
    const std::vector<std::int64_t> origin(indices.ndim());
    const Array first = view(indices, {}, origin);
    if (ir::is_signed(first.dtype())) raise_index_error(first.item<std::int64_t>(), site);
    raise_index_error(first.item<std::uint64_t>(), site);
  }
  Array x = make({Primitive::check, int64, shape_of(indices), {wrap, limit}}, {&indices});
  Handle::node(x).site = std::make_unique<CheckSite>(site);
  Handle::node(x).site->is_signed = ir::is_signed(indices.dtype());
  return x;
}

Array primitive::search(const Array& table, const Array& needles, bool right) {
  if (table.size() == 0)
    return placed(number(0, int64, shape_of(needles)), engine::place_of(needles));
  return make({Primitive::search, int64, shape_of(needles), {right ? 1 : 0}}, {&table, &needles});
}

}  // namespace weft
