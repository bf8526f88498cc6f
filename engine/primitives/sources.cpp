// The primitives that make elements from nothing, or that stand for memory.
#include "engine/eval/elements.hpp"
#include "engine/primitives/definition.hpp"
#include "ir/kernel/threefry.hpp"

namespace weft {
namespace {

using namespace rules;

/// Inputs, empty memory and the results of a routine. No transform hears of these by themselves.
struct Memory final : ir::NoFormula, NoDerivative {};

struct Constant final : ir::Rules, NoDerivative {
  ValueId lower(Lowering& to, const ir::Node& node, const Point& /*point*/) const override {
    return to.build.add({Code::number, node.dtype, {}, to.number(node)});
  }
};

struct Iota final : ir::Rules, NoDerivative {
  ValueId lower(Lowering& to, const ir::Node& node, const Point& point) const override {
    return to.build.value_of(point[0] * node.attributes[1] + node.attributes[0]);
  }
};

struct Hash final : ir::Rules, NoDerivative {
  ValueId lower(Lowering& to, const ir::Node& node, const Point& point) const override {
    const ValueId key = to.broadcast(node.operands[0], point);
    return threefry(to.build, key, to.at(node.operands[1], point));
  }

  Results batch(const Batch& batch) const override {
    return primitive::hash(batch.aligned(0, batch.form.rank()), batch.whole(1));
  }
};

}  // namespace

const primitive::Definition primitive::input_rules = define<Memory>();
const primitive::Definition primitive::empty_rules = define<Memory>();
const primitive::Definition primitive::call_rules = define<Memory>();
const primitive::Definition primitive::result_rules = define<Memory>();
const primitive::Definition primitive::number_rules = define<Constant>();
const primitive::Definition primitive::iota_rules = define<Iota>();
const primitive::Definition primitive::hash_rules = define<Hash>();

Array primitive::stand_in(const Array& x) {
  if (x.size() == 0) return alias(x);
  return placed(make({Primitive::input, x.dtype(), shape_of(x)}, {}), engine::place_of(x));
}

Array primitive::number(std::uint64_t bits, DType dtype) {
  if (is_complex(dtype)) return number(bits, dtype, {});
  return engine::single_number(bits, dtype, engine::anywhere);
}

Array primitive::number(std::uint64_t bits, DType dtype, const Shape& shape) {
  Array x = make({Primitive::number, dtype, shape}, {});
  Node& node = Handle::node(x);
  node.bits = bits;
  node.is_single_number = node.size == 1 && !is_complex(dtype);
  return x;
}

Array primitive::iota(std::int64_t count, std::int64_t start, std::int64_t step, int trailing) {
  Shape shape{count};
  for (int k = 0; k < trailing; ++k) shape.push_back(1);
  return make({Primitive::iota, int64, shape, {start, count > 1 ? step : 0}}, {});
}

Array primitive::hash(const Array& key, const Array& counters) {
  return make({Primitive::hash, uint64, shape_of(counters)}, {&key, &counters});
}

}  // namespace weft
