// Complex numbers from their parts, and back.
//
// The cotangent of `x + iy` is that of `x` plus `i` times that of `y`. So a step against a gradient
// goes downhill, and the linear primitives need no rules of their own for complex numbers.
#include <weft/creation.hpp>
#include <weft/elementwise.hpp>

#include "engine/primitives/definition.hpp"

namespace weft {
namespace {

using namespace rules;

struct Pointwise : ir::NoFormula, OneResult {
  Dependence dependence(const ir::Node& /*form*/) const override { return Dependence::linear; }

  Results batch(const Batch& batch) const override {
    Arrays operands;
    for (std::size_t k = 0; k < batch.operands.size(); ++k) operands.push_back(batch.whole(k));
    return primitive::like(batch.widened(), operands);
  }
};

struct Pair final : Pointwise {
  MaybeDifferential jvp(const Operation& operation, Differentials tangents) const override {
    const Differential x = or_none(tangents[0], operation.operands[0]),
                       y = or_none(tangents[1], operation.operands[1]);
    Differential z{primitive::pair(x.amounts, y.amounts)};
    if (x.selected && y.selected) z.selected = *x.selected | *y.selected;
    return z;
  }

  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    for (const int k : {0, 1}) {
      if (sums.wants(operation.operands[k]))
        sums.add(operation.operands[k], {primitive::part(g.amounts, k == 1), g.selected});
    }
  }
};

struct Part final : Pointwise {
  MaybeDifferential jvp(const Operation& operation, Differentials tangents) const override {
    const bool imaginary = operation.form.attributes[0] == 1;
    return Differential{primitive::part(tangents[0]->amounts, imaginary), tangents[0]->selected};
  }

  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    const Array &own = g.amounts, zero = zeros_like(own);
    sums.add(operation.operands[0], {operation.form.attributes[0] == 1 ? primitive::pair(zero, own)
                                                                       : primitive::pair(own, zero),
                                     g.selected});
  }
};

}  // namespace

const primitive::Definition primitive::pair_rules = define<Pair>();
const primitive::Definition primitive::part_rules = define<Part>();

Array primitive::pair(const Array& real, const Array& imaginary) {
  return make({Primitive::pair, complex_for(real.dtype()), shape_of(real)}, {&real, &imaginary});
}

Array primitive::part(const Array& z, bool imaginary) {
  return make({Primitive::part, real_dtype(z.dtype()), shape_of(z), {imaginary ? 1 : 0}}, {&z});
}

}  // namespace weft
