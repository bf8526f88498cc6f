#include "engine/ops/exponents.hpp"

#include <numbers>

#include <weft/elementwise.hpp>
#include <weft/gradients.hpp>
#include <weft/layout.hpp>

#include "engine/operands/promote.hpp"
#include "engine/operands/views.hpp"

namespace weft::ops {
namespace {

using ir::Combine;

/// The greatest power of two whose reciprocal is normal.
int top_exponent(DType dtype) { return dtype == float32 ? 126 : 1022; }

/// So many significands have a product that is well within range, in any order.
std::int64_t most_factors(DType dtype) { return dtype == float32 ? 128 : 1024; }

/// For an int32 exponent of at most `top_exponent` either way.
Array power_of_two(const Array& exponent, DType dtype) {
  const Array biased = exponent + (top_exponent(dtype) + 1);
  const Array bits = dtype == float32 ? biased << 23 : astype(biased, int64) << 52;
  return primitive::elementwise(ir::Op::bitcast, dtype, shape_of(bits), bits);
}

/// The base 2 logarithm of the magnitude as int32, with so many bits after the point. It is 0 where
/// that is not finite.
Array fixed_logarithm(const Array& x, int fraction_bits) {
  const Array exact = log(abs(stop_gradient(x))) * (std::numbers::log2e * (1 << fraction_bits));
  return astype(round(where(isfinite(exact), exact, 0)), int32);
}

Scaled split(const Array& x) {
  const Array exponent = fixed_logarithm(x, 0);
  return {Scaled{x, -exponent}.value(), exponent};
}

/// By the bits of the exponent, which is quicker. A subnormal number stays so small that only a few
/// can be multiplied.
Scaled split_roughly(const Array& x) {
  const bool is_wide = x.dtype() == float64;
  const int top = top_exponent(x.dtype());
  const Array bits = primitive::elementwise(ir::Op::bitcast, is_wide ? uint64 : uint32, shape_of(x),
                                            abs(stop_gradient(x)));
  const Array exponent = clip(astype(bits >> (is_wide ? 52 : 23), int32) - top, -top, top);
  return {x * power_of_two(-exponent, x.dtype()), exponent};
}

/// Puts the middle axis in groups, along a new axis after it.
Array in_groups(const Array& x, std::int64_t length, int filler) {
  const std::int64_t groups = ir::divide_up(x.shape(1), length);
  const Array padded =
      pad(x, {{0, 0}, {0, groups * length - x.shape(1)}, {0, 0}}, Pad::constant, filler);
  return reshape(padded, {x.shape(0), groups, length, x.shape(2)});
}

}  // namespace

// In two steps, since the power itself may be out of range.
Array Scaled::value() const {
  const DType dtype = significand.dtype();
  const Array whole =
      astype(clip(exponent, -2 * top_exponent(dtype), 2 * top_exponent(dtype)), int32);
  const Array half = whole >> 1;
  return significand * power_of_two(half, dtype) * power_of_two(whole - half, dtype);
}

Array unit_for(const Array& x) {
  const int top = top_exponent(x.dtype());
  return power_of_two(clip(-fixed_logarithm(x, 0), -top, top), x.dtype());
}

Scaled scaled_product(const Array& x) {
  const auto join = [](const Scaled& factors, int axis, bool keep) {
    return Scaled{primitive::reduce(Combine::multiply, factors.significand, only(axis), keep),
                  primitive::reduce(Combine::add, factors.exponent, only(axis), keep)};
  };
  if (x.shape(1) <= ir::most_small_side) return join(split_roughly(x), 1, true);
  if (x.shape(1) <= most_factors(x.dtype())) return join(split(x), 1, true);
  const Scaled groups =
      join(split(in_groups(astype(x, float64), std::min(x.shape(1), most_factors(float64)), 1)), 2,
           false);
  const Scaled rest = scaled_product(groups.significand);
  const Array exponents = astype(groups.exponent, int64);
  return {rest.significand,
          rest.exponent + primitive::reduce(Combine::add, exponents, only(1), true)};
}

// Each factor is scaled so that the running product stays near 1. Then so does the product of any
// neighbouring factors, and a scan forms no other. The logarithms need only be roughly right.
Scaled scaled_cumprod(const Array& x, int axis) {
  constexpr int fraction_bits = 20;
  const Array real = x.shape(axis) > 1 << fraction_bits ? astype(x, float64) : x;
  const Array own = astype(fixed_logarithm(real, fraction_bits), int64);
  const Array running = primitive::scan(Combine::add, own, axis);
  const Array exponent = running >> fraction_bits;
  const Array step = astype(((running - own) >> fraction_bits) - exponent, int32);
  return {primitive::scan(Combine::multiply, Scaled{real, step}.value(), axis), exponent};
}

}  // namespace weft::ops
