// Selection by a mask: one kernel packs the mask into bits, and others compact values under it.
#include <array>

#include "engine/eval/evaluate.hpp"
#include "engine/primitives/definition.hpp"

namespace weft {
namespace {

using namespace rules;

struct Pack final : ir::NoFormula, NoDerivative {
  ir::Effect write(Lowering& to, const ir::Node& node, const Point& point) const override {
    return {.action = ir::Action::pack, .value = to.at(node.operands[0], point)};
  }
};

struct Compact final : ir::NoFormula, Moves {
  ir::Effect write(Lowering& to, const ir::Node& node, const Point& point) const override {
    return {.action = ir::Action::compact,
            .value = to.at(node.operands[0], point),
            .selection = to.buffer(to.graph[node.operands[1]])};
  }

  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    const Array& x = operation.operands[0];
    const primitive::Selection selection{operation.operands[1], operation.result().size()};
    sums.add_at(x, std::array{primitive::compact(primitive::iota(x.size()), selection)}, g);
  }

  Results batch(const Batch& batch) const override {
    const Array values = batch.whole(0);
    const primitive::Selection selection{batch.operands[1].array, batch.form.size()};
    return gather_along(values, 1, primitive::compact(primitive::iota(values.shape(1)), selection));
  }
};

}  // namespace

const primitive::Definition primitive::pack_rules = define<Pack>();
const primitive::Definition primitive::compact_rules = define<Compact>();

primitive::Selection primitive::pack(const Array& mask) {
  if (mask.size() == 0) return {mask, 0};
  const ir::PackedMask layout{mask.size()};
  Selection selection{make({Primitive::pack, uint8, Shape{layout.bytes()}}, {&mask}), 0};
  selection.count = engine::word_at(selection.packed, layout.count_offset());
  return selection;
}

Array primitive::compact(const Array& values, const Selection& selection) {
  return make({Primitive::compact, values.dtype(), Shape{selection.count}},
              {&values, &selection.packed});
}

}  // namespace weft
