#include "engine/transforms/autodiff/derivatives.hpp"

#include <cmath>

#include <weft/elementwise.hpp>

#include "engine/operands/numbers.hpp"

namespace weft::transforms {
namespace {

bool multiplies_by_slope(const ir::Node& form, std::span<Node* const> operands) {
  const Dependence dependence = derivatives_of(form).dependence(form);
  if (dependence == Dependence::linear || dependence == Dependence::piecewise) return false;
  const auto is_harmless = [&](std::size_t k) {
    return ops::is_number_that(
        *operands[k], [](detail::Number x) { return std::isnormal(ops::to_double(x, float32)); });
  };
  if (form.kind != ir::Primitive::elementwise) return true;
  if (form.op == ir::Op::multiply) return !is_harmless(0) && !is_harmless(1);
  return form.op != ir::Op::divide || !is_harmless(1);
}

}  // namespace

Operation operation_of(Node& node) {
  ir::Node form = form_of(node);
  const bool scales = multiplies_by_slope(form, node.operands);
  return {std::move(form), node.body, scales};
}

Dependence dependence_of(ir::Combine combine) {
  if (combine == ir::Combine::min || combine == ir::Combine::max) return Dependence::piecewise;
  return combine == ir::Combine::multiply ? Dependence::curved : Dependence::linear;
}

MaybeDifferential Moves::jvp(const Operation& operation, Differentials tangents) const {
  if (!tangents[0]) return {};
  return tangents[0]->moved(
      [form = operation.form, operands = operation.operands](const Array& part) mutable {
        form.dtype = part.dtype();
        operands[0] = part;
        return primitive::like(form, operands);
      });
}

Array attains(const Array& x, const Array& extreme) { return (x == extreme) | isnan(x); }

}  // namespace weft::transforms
