// Determinants and their derivatives, from the LU factorisation.
#include "engine/linalg/differentiable.hpp"
#include "engine/linalg/matrices.hpp"

namespace weft::linalg {

using namespace ops;
using primitive::stop_gradient;

namespace {

/// The diagonal, negated wherever rows were exchanged. Its product is the determinant.
Array signed_diagonal(const factors::Solvable& lu) {
  const Array diagonal = linalg::diagonal(lu.triangles);
  return where(lu.pivots == astype(primitive::iota(diagonal.shape(-1), 1), lu.pivots.dtype()),
               diagonal, -diagonal);
}

/// It is never -0.
Array product_of(const Array& terms) { return prod(terms, -1) + 0; }

}  // namespace

Array det(const Array& given) {
  const Array a = as_square("det", given);
  if (a.size() == 0) return constant_beside(a, 1, a.dtype(), batch_of(a));
  return differentiable(Function::det, {a},
                        {product_of(signed_diagonal(factors::lu(stop_gradient(a))))})[0];
}

SlogDet slogdet(const Array& given) {
  const Array a = as_square("slogdet", given);
  if (a.size() == 0)
    return {constant_beside(a, 1, a.dtype(), batch_of(a)),
            constant_beside(a, 0, real_dtype(a.dtype()), batch_of(a))};
  const Array terms = signed_diagonal(factors::lu(stop_gradient(a)));
  const Arrays results =
      differentiable(Function::slogdet, {a}, {prod(sign(terms), -1) + 0, sum(log(abs(terms)), -1)});
  return {results[0], results[1]};
}

// They are the determinant times the transposed inverse, in which the last pivot cancels.
//
// Pivots of 0 are replaced by 1. If `w` is then the inverse of the upper triangle, the true
// adjugate is the column of `w` for the first of them, times the other matrix's adjugate's row for
// the last, times the entries of `w` that lead from each to the next.
Array cofactors(const Array& a) {
  const std::int64_t n = a.shape(-1);
  if (n == 1) return identity_beside(a, 1);
  const factors::Solvable given = factors::lu(stop_gradient(a));
  const Array is_zero = linalg::diagonal(given.triangles) == 0, identity = identity_beside(a, n);
  const factors::Solvable lu{where((offsets(n) == 0) & as_row(is_zero), 1, given.triangles),
                             given.pivots};
  const Array terms = signed_diagonal(lu);
  const Array regular = factors::solve(lu, identity * as_column(columns(terms, n - 1, 1)), true) *
                        with_trailing(product_of(columns(terms, 0, n - 1)), 2);

  const bool is_turned = factors::factorises_transpose(a);
  const auto turned_if = [](bool turns, const Array& x) { return turns ? matrix_transpose(x) : x; };
  const Array w =
      factors::solve(factors::triangle(turned_if(is_turned, lu.triangles), factors::Method::upper),
                     identity, false);
  const Array seen = sum(as_row(is_zero) & (offsets(n) <= 0), -1), count = columns(seen, n - 1, 1);
  const auto picked = [&](const Array& x, const Array& which, int axis) {
    return sum(where(which, x, 0), axis, keepdims);
  };
  const Array links =
      squeeze(picked(w, as_row(is_zero) & (as_row(seen) == as_column(seen) + 1), -1), -1);
  const Array singular =
      with_trailing(product_of(where(is_zero & (seen < count), links, 1)), 2) *
      picked(w, as_row(is_zero & (seen == 1)), -1) *
      picked(turned_if(!is_turned, regular), as_column(is_zero & (seen == count)), -2);
  return differentiable(
      Function::cofactors, {a},
      {where(as_column(count) == 0, regular, turned_if(!is_turned, singular))})[0];
}

}  // namespace weft::linalg
