// What the primitives share that only carry a derivative for results that are computed elsewhere.
#pragma once

#include "engine/primitives/definition.hpp"

namespace weft::transforms {

struct Owner : ir::NoFormula, Derivatives {
  // Only a token is left, in case the program holds it.
  ir::Node simplify(const ir::Graph& /*graph*/, ir::Node node) const override {
    return {ir::Primitive::iota, int64, node.shape, {}, {0, 0}};
  }

  Dependence dependence(const ir::Node& /*form*/) const override {
    return Dependence::through_body;
  }

  static std::span<const Array> inputs_of(const Operation& operation) {
    return std::span(operation.operands).first(operation.operands.size() - operation.form.slots());
  }
};

}  // namespace weft::transforms
