#include "engine/ops/composites.hpp"

#include <algorithm>
#include <cmath>

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>
#include <weft/gradients.hpp>
#include <weft/layout.hpp>

#include "engine/operands/convert.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/views.hpp"
#include "engine/ops/exponents.hpp"

namespace weft::ops {
namespace {

using ir::Combine;

/// The greatest, which is -inf where a length turns out to be 0.
Array peak_of(const Array& x, AxisSet axes) {
  const Array peak = joined(Combine::max, filled(x, -infinity), axes);
  return is_ragged(x) ? ragged_like(joined(Combine::add, x, axes), peak) : peak;
}

}  // namespace

Array composite_of(Arrays operands, const std::vector<std::int64_t>& attributes) {
  if (!is_ragged(operands[1])) return primitive::composite(operands, attributes);
  const double nothing = static_cast<Composite>(attributes[0]) == Composite::norm ? 0 : -infinity;
  return ragged_like(
      operands[0],
      primitive::composite({filled(operands[0], 0), filled(operands[1], nothing)}, attributes));
}

Array product(const Array& x, AxisSet axes) {
  if (is_ragged(x)) return ragged_like(joined(Combine::add, x, axes), product(filled(x, 1), axes));
  const auto formula = [&](const Array& factors) {
    if (joined_count(x, axes) <= 2) return joined(Combine::multiply, factors, axes);
    const Lines lines(factors, axes);
    return lines.results(astype(scaled_product(lines.array()).value(), x.dtype()));
  };
  return composite(Composite::product, {axes}, formula, x);
}

Array running_product(const Array& x, int axis) {
  if (is_ragged(x)) return ragged_like(x, running_product(filled(x, 1), axis));
  const auto formula = [&](const Array& factors) {
    return astype(scaled_cumprod(factors, axis).value(), x.dtype());
  };
  return composite(Composite::running_product, {axis}, formula, x);
}

// In one pass. Where the plain sum of squares overflows, or is so small that squares have lost
// digits, a sum of scaled ones stands in. The floor keeps slow subnormals out of that for large
// ones.
Array euclidean_norm(const Array& x, AxisSet axes) {
  const bool is_single = x.dtype() == float32;
  const double factor = is_single ? 0x1p90 : 0x1p600, floor = is_single ? 0x1p27 : 0x1p89;
  const double least = is_single ? 0x1p-80 : 0x1p-900;
  const auto squares = [&](const Array& terms) {
    return joined(Combine::add, square(terms), axes);
  };
  const auto formula = [&](const Array& real) {
    const Array plain = squares(real), is_small = plain < least, is_large = plain == infinity;
    const Array total =
        where(is_small, squares(real * factor),
              where(is_large, squares(maximum(abs(real), floor) * (1 / factor)), plain));
    const Array root = sqrt(total);
    return where(is_small, root * (1 / factor), where(is_large, root * factor, root));
  };
  return composite(Composite::norm, {axes}, formula, x);
}

Deviations::Deviations(const Array& x, AxisSet axes, std::int64_t ddof)
    : unit(unit_for(joined(Combine::max, abs(stop_gradient(x)), axes))),
      scaled(x * unit - joined(Combine::mean, x, axes) * unit),
      freedom(
          std::max(static_cast<double>(joined_count(x, axes)) - static_cast<double>(ddof), 0.0)) {}

Array spread(Composite which, const Array& x, AxisSet axes, std::int64_t ddof) {
  if (is_ragged(x)) {
    const Array length = euclidean_norm(x - joined(Combine::mean, x, axes), axes);
    const Array count = joined(Combine::add, ones_like(x, int64), axes);
    const Array deviation = length / sqrt(astype(maximum(count - ddof, 0), x.dtype()));
    return which == Composite::variance ? square(deviation) : deviation;
  }
  const auto formula = [&](const Array& real) {
    const auto [unit, scaled, freedom] = Deviations(real, axes, ddof);
    // What the deviations still sum to is the mean's rounding error, which is taken out.
    const Array excess = joined(Combine::add, scaled, axes);
    const Array squares = joined(Combine::add, square(scaled), axes);
    const Array variance =
        maximum(squares - excess * (excess / joined_count(x, axes)), 0) / freedom;
    return which == Composite::variance ? variance / unit / unit : sqrt(variance) / unit;
  };
  return composite(which, {axes, ddof}, formula, x);
}

// One peak is left out of the sum, since its 1 would round small terms away.
Array log_sum_exp(const Array& x, AxisSet axes) {
  const auto formula = [&](const Array& real) {
    const Array peak = peak_of(real, axes), is_peak = real == peak;
    const Array rest = joined(Combine::add, exp(where(is_peak, -infinity, real - peak)), axes);
    return peak + log1p(rest + (joined(Combine::add, astype(is_peak, x.dtype()), axes) - 1));
  };
  return composite(Composite::logsumexp, {axes}, formula, x);
}

Array normalised_exp(const Array& x, AxisSet axes) {
  const auto formula = [&](const Array& real) {
    const Array weights = exp(real - peak_of(real, axes));
    return weights / joined(Combine::add, weights, axes);
  };
  return composite(Composite::softmax, {axes}, formula, x);
}

}  // namespace weft::ops
