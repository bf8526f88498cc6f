// Functions that are made of several primitives but have a derivative of their own, because the
// chain rule would cancel, overflow or give NaN. They take float32 and float64, and keep the axes
// that they reduce.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/graph/primitives.hpp"
#include "engine/graph/watcher.hpp"
#include "engine/operands/shapes.hpp"

namespace weft::ops {

/// With the parameters that each has. engine/primitives/composite.cpp has their rules.
enum class Composite : std::uint8_t {
  product,             ///< (axes)
  running_product,     ///< (axis)
  norm,                ///< (axes)
  variance,            ///< (axes, ddof)
  standard_deviation,  ///< (axes, ddof)
  logsumexp,           ///< (axes)
  softmax,             ///< (axes)
  slope,               ///< (op): the derivative of an op of one operand
  cosine,              ///< (): `x / hypot(x, y)`
  turn,                ///< (): `y / (x * x + y * y)`, the slope of `atan2` in `x`
  monomial,            ///< (n): `factor * pow(base, exponent - n)`, a derivative of `pow`
  holomorphic,         ///< (op): of a complex number
};

/// The primitive. Past the lengths of a ragged input it puts what would change nothing.
Array composite_of(Arrays operands, const std::vector<std::int64_t>& attributes);

/// `formula(inputs...)`, which is differentiated by the composite's rule.
template <class Formula, class... Inputs>
Array composite(Composite which, std::initializer_list<std::int64_t> parameters, Formula formula,
                const Inputs&... inputs) {
  if (!(transforms::is_watched(detail::Handle::node(inputs)) || ...)) return formula(inputs...);
  std::vector attributes{static_cast<std::int64_t>(which)};
  attributes.insert(attributes.end(), parameters);
  return composite_of({formula(primitive::stop_gradient(inputs)...), inputs...}, attributes);
}

// These are for an array that is not empty.

Array product(const Array& x, AxisSet axes);
Array running_product(const Array& x, int axis);
Array euclidean_norm(const Array& x, AxisSet axes);
/// `which` is the variance or the standard deviation.
Array spread(Composite which, const Array& x, AxisSet axes, std::int64_t ddof);
Array log_sum_exp(const Array& x, AxisSet axes);
Array normalised_exp(const Array& x, AxisSet axes);

/// `x` less its mean, times a power of two that keeps the squares in range.
struct Deviations {
  Deviations(const Array& x, AxisSet axes, std::int64_t ddof);

  Array unit, scaled;
  double freedom;
};

}  // namespace weft::ops
