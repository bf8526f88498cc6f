// Tridiagonal systems, by elimination with partial pivoting: one scan down, and one back up.
#include <tuple>

#include <weft/creation.hpp>
#include <weft/loops.hpp>

#include "engine/linalg/matrices.hpp"

namespace weft::linalg {

using namespace ops;

namespace {

/// An equation: the coefficients of three unknowns in a row, and the right side.
using Equation = std::tuple<Array, Array, Array, Array>;
/// What is left of one once an unknown has been eliminated.
using Remainder = std::tuple<Array, Array, Array>;

std::pair<Remainder, Equation> eliminate(const Remainder& own, const Equation& next) {
  const auto& [p, q, b] = own;
  const auto& [lower, diagonal, upper, right] = next;
  const Array swaps = abs(lower) > abs(p);
  const Equation pivot{where(swaps, lower, p), where(swaps, diagonal, q), where(swaps, upper, 0),
                       where(swaps, right, b)};
  const Array factor = where(swaps, p, lower) / std::get<0>(pivot);
  return {{where(swaps, q, diagonal) - factor * std::get<1>(pivot),
           where(swaps, 0, upper) - factor * std::get<2>(pivot),
           where(swaps, b, right) - factor * std::get<3>(pivot)},
          pivot};
}

std::pair<std::pair<Array, Array>, Array> substitute(const std::pair<Array, Array>& later,
                                                     const Equation& equation) {
  const auto& [p, q, r, b] = equation;
  const Array x = (b - r * later.second - q * later.first) / p;
  return {{x, later.first}, x};
}

}  // namespace

Array solve_tridiagonal(Operand lower, Operand diagonal, Operand upper, const Array& b) {
  constexpr const char* name = "solve_tridiagonal";
  DType dtype = solver_dtype(name, b.dtype());
  for (const Operand* x : {&lower, &diagonal, &upper})
    dtype = promote(dtype, solver_dtype(name, ops::result_type(*x, b)));
  const Arrays given{to_array(name, std::move(lower), dtype),
                     to_array(name, std::move(diagonal), dtype),
                     to_array(name, std::move(upper), dtype), astype(b, dtype)};
  Shape shape;
  for (const Array& x : given) shape = ops::broadcast_shapes(name, shape, x.shape());
  if (shape.empty()) fail<ShapeError>(name, "needs an axis to solve along, but all is of shape ()");
  if (checked_size(name, shape) == 0) return constant_beside(b, 0, dtype, shape);

  const std::int64_t n = shape[-1];
  const auto band = [&](std::size_t k) { return moveaxis(broadcast_to(given[k], shape), -1, 0); };
  // Equation `i` of these is the one after `i`, and the last is all zeros.
  const auto after = [&](std::size_t k, std::int64_t end) {
    const Array rest = slice_axis(band(k), 0, {1, std::max<std::int64_t>(end - 1, 0)});
    return concatenate(
        {rest, constant(0, dtype, with_extent(shape_of(rest), 0, n - rest.shape(0)))});
  };
  const Array zero = zeros_like(band(3)[0]);
  const Equation pivots =
      scan(eliminate, Remainder{band(1)[0], n > 1 ? band(2)[0] : zero, band(3)[0]},
           Equation{after(0, n), after(1, n), after(2, n - 1), after(3, n)})
          .second;
  const auto& [p, q, r, right] = pivots;
  const Array regular =
      unless(any(p == 0, 0), "solve_tridiagonal: {} is singular", moveaxis(p, 0, -1));
  return moveaxis(scan(substitute, std::pair(zero, zero),
                       Equation{moveaxis(regular, -1, 0), q, r, right}, Direction::reverse)
                      .second,
                  0, -1);
}

}  // namespace weft::linalg
