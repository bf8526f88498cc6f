// The derivatives of the functions in engine/ops/composites.hpp.
#include <cmath>
#include <limits>

#include <weft/elementwise.hpp>
#include <weft/gradients.hpp>
#include <weft/layout.hpp>

#include "engine/operands/views.hpp"
#include "engine/ops/composites.hpp"
#include "engine/transforms/autodiff/cofactors.hpp"
#include "engine/transforms/autodiff/derivatives.hpp"

namespace weft::transforms {

using namespace ops;
using ir::Combine;

namespace {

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

// Adding a constant to a row of cotangents changes nothing. Taking off that of the greatest weight
// keeps the weight, which may have rounded to 1, from cancelling.
Cotangent pull_back_softmax(const Array& y, AxisSet axes, const Cotangent& g) {
  const Array is_top = y == joined(Combine::max, stop_gradient(y), axes);
  const Array tops = joined(Combine::add, astype(is_top, y.dtype()), axes);
  const Array centred = g.amounts - joined(Combine::add, g.amounts * is_top, axes) / tops;
  const Array amounts = y * (centred - joined(Combine::add, centred * y, axes));
  if (!g.selected) return {amounts};
  return Cotangent{amounts}.only(joined(Combine::max, *g.selected, axes));
}

}  // namespace

void differentiate_composite(const Operation& operation, const Cotangent& g, Cotangents& sums) {
  const ir::Extents& attributes = operation.form.attributes;
  const Array &x = operation.operands[1], &y = operation.result;
  const auto which = static_cast<Composite>(attributes[0]);
  const auto axes = static_cast<AxisSet>(attributes.size() > 1 ? attributes[1] : 0);
  const auto times = [&](const Array& input, const Array& slope) {
    const Shape shape = broadcast_shapes("grad", shape_of(y), shape_of(slope));
    const Cotangent each = g.moved([&](const Array& part) { return broadcast_to(part, shape); });
    sums.add(input, each.with(each.amounts * slope));
  };
  switch (which) {
    case Composite::product: return times(x, product_of_others(x, axes));
    case Composite::running_product:
      return sums.add(x, pull_back_cumprod(x, static_cast<int>(attributes[1]), g));
    case Composite::norm: return times(x, over_length(x, y));
    case Composite::variance:
    case Composite::standard_deviation:
      return times(x, spread_slope(which, x, axes, attributes[2]));
    case Composite::logsumexp: return times(x, logsumexp_slope(x, axes));
    case Composite::softmax: return sums.add(x, pull_back_softmax(y, axes, g));
    case Composite::slope:
    case Composite::cosine:
    case Composite::turn:
    case Composite::monomial:
      for (std::size_t k = 1; k < operation.operands.size(); ++k) {
        if (sums.wants(operation.operands[k]))
          times(operation.operands[k], slope_of_slope(operation, k - 1));
      }
  }
}

}  // namespace weft::transforms
