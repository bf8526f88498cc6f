// The primitives that give their operand's own elements: elsewhere, or later.
#include <algorithm>
#include <array>
#include <utility>

#include "engine/eval/evaluate.hpp"
#include "engine/primitives/definition.hpp"

namespace weft {
namespace {

using namespace rules;

struct Copy final : ir::Rules, Moves {
  ValueId lower(Lowering& to, const ir::Node& node, const Point& point) const override {
    return to.at(node.operands[0], point);
  }

  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    sums.add(operation.operands[0], g);
  }

  Results batch(const Batch& batch) const override {
    return primitive::like(batch.widened(), std::array{batch.whole(0)});
  }
};

/// It is made at once, or else is in a trace, which is built again at each call.
struct Transfer final : ir::NoFormula, Moves {
  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    const Device from = detail::Access::device(static_cast<int>(operation.form.attributes[0]));
    sums.add(operation.operands[0], g.moved([&](const Array& part) { return part.to(from); }));
  }

  Results batch(const Batch& batch) const override {
    return primitive::like(batch.widened(), std::array{batch.whole(0)});
  }
};

struct Barrier final : ir::NoFormula, Moves {
  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    if (sums.wants(operation.operands[0])) sums.add(operation.operands[0], g);
  }

  Results batch(const Batch& batch) const override {
    Arrays others;
    for (const Mapped& x : std::span(batch.operands).subspan(1)) others.push_back(x.array);
    Results results(primitive::barrier(batch.operands[0].array, others));
    results[0].is_mapped = batch.operands[0].is_mapped;
    return results;
  }
};

}  // namespace

const primitive::Definition primitive::copy_rules = define<Copy>();
const primitive::Definition primitive::transfer_rules = define<Transfer>();
const primitive::Definition primitive::barrier_rules = define<Barrier>();

Array primitive::copy(const Array& x) {
  return make({Primitive::copy, x.dtype(), shape_of(x)}, {&x});
}

Array primitive::transfer(const Array& x, int place) {
  std::shared_ptr<runtime::Buffer> buffer;
  if (!transforms::is_traced(Handle::node(x))) buffer = duplicate(*engine::stored(x), place);
  Array moved =
      make({Primitive::transfer, x.dtype(), shape_of(x), {engine::place_of(x), place}}, {&x});
  Handle::node(moved).place = static_cast<std::int8_t>(place);
  if (buffer) {
    detail::Operands operands =
        detail::materialise(Handle::node(moved), std::move(buffer), nullptr);
    std::ranges::for_each(operands, detail::release);
  }
  return moved;
}

Array primitive::barrier(const Array& x, std::span<const Array> others) {
  Arrays beside;
  for (const Array& other : others) {
    if (engine::place_of(other) == engine::place_of(x)) beside.push_back(other);
  }
  return make({Primitive::barrier, x.dtype(), shape_of(x)}, {&x}, beside);
}

}  // namespace weft
