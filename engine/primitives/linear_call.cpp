// A linear function that the host computes at once, such as an exchange between processes.
//
// Every process has to make the same calls in a derivative, even one whose operand is empty or a
// constant. So the node's first operand is a token, which every open derivative follows.
#include <weft/creation.hpp>
#include <weft/interpreter.hpp>

#include "engine/graph/weak.hpp"
#include "engine/primitives/owner.hpp"
#include "engine/transforms/autodiff/open_derivative.hpp"

namespace weft {
namespace {

using namespace rules;

/// One way through a LinearCall.
struct LinearSide {
  LinearSide(std::function<Array(const Array&)> function, const Array& like)
      : apply(std::move(function)), zero(zeros_like(like)) {}

  std::function<Array(const Array&)> apply;
  Array zero;  ///< like its argument
};

struct LinearBody : Body {
  LinearBody(LinearSide there, LinearSide back, std::function<bool(bool)> is_set)
      : forward(std::move(there)), backward(std::move(back)), anywhere(std::move(is_set)) {}

  LinearSide forward, backward;
  std::function<bool(bool)> anywhere;
};

/// `value`, as the result of a node. An empty array cannot be one, so the token stands in for it.
Array recorded(const Array& token, const Array& x, const Array& value, LinearBody body) {
  Arrays operands{token};
  if (x.size() > 0) operands.push_back(x);
  operands.push_back(value.size() > 0 ? value : stop_gradient(token));
  const Arrays results =
      primitive::results_like({Primitive::linear_call, int64, {}, {}, {1, 1}}, operands,
                              std::make_shared<const LinearBody>(std::move(body)));
  return value.size() > 0 ? results[0] : value;
}

/// One side applied to a tangent or a cotangent, unless no process has one.
MaybeDifferential passed(const Array& token, const MaybeDifferential& d, const LinearBody& body) {
  if (!body.anywhere(d.has_value())) return {};
  const Array& zero = body.forward.zero;
  const Array x = d && zero.size() > 0 ? d->amounts.astype(zero.dtype()) : zero;
  const Array y = recorded(token, x, body.forward.apply(stop_gradient(x)), body);
  return y.size() > 0 ? MaybeDifferential(Differential{y}) : std::nullopt;
}

struct LinearCallRules final : Owner {
  void push_forward(const Operation& operation, Differentials tangents,
                    std::span<MaybeDifferential> results) const override {
    results[0] = passed(operation.operands[0], has_input(operation) ? tangents[1] : std::nullopt,
                        body_of(operation));
  }

  void pull_back(const Operation& operation, Differentials cotangents,
                 Cotangents& sums) const override {
    const LinearBody& body = body_of(operation);
    const MaybeDifferential share =
        passed(operation.operands[0], cotangents[0], {body.backward, body.forward, body.anywhere});
    if (share && sums.wants(operation.operands[1])) sums.add(operation.operands[1], *share);
  }

  static bool has_input(const Operation& operation) { return operation.operands.size() == 3; }
  static const LinearBody& body_of(const Operation& operation) {
    return static_cast<const LinearBody&>(*operation.body);
  }
};

}  // namespace

const primitive::Definition primitive::linear_call_rules = define<LinearCallRules>();

Array detail::call_linear(const Array& x, LinearCall call) {
  const Array value = call.apply(stop_gradient(x));
  if (derivative_depth() == 0 || !is_inexact(x.dtype()) || is_weak(x) ||
      !call.anywhere(is_watched(Handle::node(x))))
    return value;
  return recorded(
      OpenDerivative::followed(constant(0, float32)), x, value,
      {{std::move(call.apply), x}, {std::move(call.transpose), value}, std::move(call.anywhere)});
}

int detail::derivative_depth() { return OpenDerivative::depth(); }

bool detail::is_being_traced(const Array& x) {
  return staging != nullptr || is_traced(Handle::node(x));
}

}  // namespace weft
