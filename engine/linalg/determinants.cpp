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

// They are the determinant times the transposed inverse, in which a pivot cancels. So one that is 0
// is replaced by a number that is too small to matter.
Array cofactors(const Array& a) {
  const std::int64_t n = a.shape(-1);
  if (n == 1) return identity_beside(a, 1);
  factors::Solvable lu = factors::lu(stop_gradient(a));
  const FloatInfo limits = finfo(a.dtype());
  const Array scale =
      max(max(abs(lu.triangles) * (offsets(n) >= 0), {-1}, keepdims), {-2}, keepdims);
  const Array tiny = maximum(scale * (limits.eps * limits.eps), limits.smallest_normal);
  lu = {where((offsets(n) == 0) & (lu.triangles == 0), tiny, lu.triangles), lu.pivots};
  const Array terms = signed_diagonal(lu);
  const Array scaled_inverse =
      factors::solve(lu, identity_beside(a, n) * as_column(columns(terms, n - 1, 1)), true);
  const Array value = scaled_inverse * with_trailing(product_of(columns(terms, 0, n - 1)), 2);
  return differentiable(Function::cofactors, {a}, {where(scale == 0, 0, value)})[0];
}

}  // namespace weft::linalg
