// The derivatives of the functions in engine/ops/composites.hpp.
#include <cmath>
#include <limits>
#include <utility>

#include <weft/elementwise.hpp>
#include <weft/gradients.hpp>
#include <weft/layout.hpp>

#include "engine/ops/complex.hpp"
#include "engine/ops/composites.hpp"
#include "engine/primitives/definition.hpp"
#include "engine/primitives/slopes.hpp"
#include "engine/transforms/autodiff/cofactors.hpp"

namespace weft {
namespace {

using namespace rules;

/// With 0, which is a subgradient, where the length is 0.
Array over_length(const Array& x, const Array& length) { return where(length == 0, 0, x / length); }

Array spread_slope(Composite which, const Array& x, AxisSet axes, std::int64_t ddof) {
  const auto [unit, scaled, freedom] = Deviations(x, axes, ddof);
  const Array centred = scaled - joined(Combine::mean, scaled, axes);
  if (which == Composite::variance) return centred * (2 / freedom) / unit;
  return over_length(centred, euclidean_norm(centred, axes)) * (1 / std::sqrt(freedom));
}

/// Infinite peaks share the weight equally, as ties do under `max`.
Array logsumexp_slope(const Array& x, AxisSet axes) {
  const Array peak = joined(Combine::max, stop_gradient(x), axes);
  const Array shares =
      astype(where(x == peak, 0, -std::numeric_limits<double>::infinity()), x.dtype());
  return normalised_exp(where(isinf(peak), shares, x), axes);
}

// The Jacobian is symmetric. Adding a constant to a row of `g` changes nothing. Taking off that of
// the greatest weight keeps the weight, which may have rounded to 1, from cancelling.
Differential through_softmax(const Array& y, AxisSet axes, const Differential& g) {
  const Array is_top = y == joined(Combine::max, stop_gradient(y), axes);
  const Array tops = joined(Combine::add, astype(is_top, y.dtype()), axes);
  const Array centred = g.amounts - joined(Combine::add, g.amounts * is_top, axes) / tops;
  const Array amounts = y * (centred - joined(Combine::add, centred * y, axes));
  if (!g.selected) return {amounts};
  return Differential{amounts}.only(joined(Combine::max, *g.selected, axes));
}

/// Which composite it is, and its axes or its axis.
std::pair<Composite, AxisSet> parameters_of(const Operation& operation) {
  const std::vector attributes = ir::pinned(operation.form.attributes);
  return {static_cast<Composite>(attributes[0]), attributes.size() > 1 ? attributes[1] : 0};
}

/// For a composite whose Jacobian is a row or a diagonal, `d` times that. It is not yet summed.
Differential times_slope_in(const Operation& operation, std::size_t operand, const Differential& d,
                            bool is_reverse) {
  const std::vector attributes = ir::pinned(operation.form.attributes);
  const Array &x = operation.operands[1], &y = operation.result();
  const auto [which, axes] = parameters_of(operation);
  const auto find_slope = [&] {
    switch (which) {
      case Composite::product: return product_of_others(x, axes);
      case Composite::norm: return over_length(x, y);
      case Composite::variance:
      case Composite::standard_deviation: return spread_slope(which, x, axes, attributes[2]);
      case Composite::logsumexp: return logsumexp_slope(x, axes);
      case Composite::slope:
      case Composite::cosine:
      case Composite::turn:
      case Composite::monomial: return slope_of_slope(operation, operand - 1);
      case Composite::holomorphic: {
        const Array slope = complex_slope(static_cast<ir::Op>(attributes[1]), x, y);
        return is_reverse ? conj(slope) : slope;
      }
      case Composite::running_product:
      case Composite::softmax: break;
    }
    throw InternalError("a composite has no slope");
  };
  const Array slope = find_slope();
  const Differential each = d.fitted(broadcast_shapes("grad", shape_of(y), shape_of(slope)));
  return each.with(each.amounts * slope);
}

struct Composed final : ir::NoFormula, OneResult {
  Dependence dependence(const ir::Node& /*form*/) const override { return Dependence::curved; }

  MaybeDifferential jvp(const Operation& operation, Differentials tangents) const override {
    const auto [which, axes] = parameters_of(operation);
    const Array& y = operation.result();
    if (which == Composite::softmax) return through_softmax(y, axes, *tangents[1]);
    if (which == Composite::running_product)
      return push_forward_cumprod(operation.operands[1], static_cast<int>(axes), *tangents[1]);
    MaybeDifferential sum;
    for (std::size_t k = 1; k < tangents.size(); ++k) {
      if (tangents[k])
        accumulate(sum, times_slope_in(operation, k, *tangents[k], false).fitted(shape_of(y)));
    }
    return sum;
  }

  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    const auto [which, axes] = parameters_of(operation);
    const Arrays& x = operation.operands;
    if (which == Composite::softmax)
      return sums.add(x[1], through_softmax(operation.result(), axes, g));
    if (which == Composite::running_product)
      return sums.add(x[1], pull_back_cumprod(x[1], static_cast<int>(axes), g));
    for (std::size_t k = 1; k < x.size(); ++k) {
      if (sums.wants(x[k])) sums.add(x[k], times_slope_in(operation, k, g, true));
    }
  }

  Results batch(const Batch& batch) const override {
    const auto which = static_cast<Composite>(batch.form.attributes[0].guess());
    ir::Node form = batch.widened();
    if (which < Composite::slope)
      form.attributes[1] =
          which == Composite::running_product ? form.attributes[1] + 1 : form.attributes[1] * 2;
    Arrays operands{batch.whole(0)};
    for (std::size_t k = 1; k < batch.operands.size(); ++k)
      operands.push_back(batch.aligned(k, batch.form.rank()));
    return primitive::like(form, operands);
  }
};

}  // namespace

const primitive::Definition primitive::composite_rules = define<Composed>();

Array primitive::composite(const Arrays& operands, const std::vector<std::int64_t>& attributes) {
  const Array& value = operands.front();
  return make({Primitive::composite, value.dtype(), shape_of(value), attributes}, {}, operands);
}

}  // namespace weft
