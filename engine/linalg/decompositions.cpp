// Cholesky, QR, and the eigenvalue and singular value decompositions.
#include <algorithm>

#include "engine/linalg/differentiable.hpp"
#include "engine/linalg/matrices.hpp"

namespace weft::linalg {

using namespace ops;
using primitive::stop_gradient;

namespace {

/// `a`, turned so that this part of it is the lower one.
Array lowered(const char* operation, const Array& a, Triangle part) {
  const Array square = as_square(operation, a);
  return part == Triangle::lower ? square : adjoint(square);
}

/// The Hermitian matrix that has the lower triangle of `a`.
Array hermitian(const Array& a) {
  const Array offset = offsets(a.shape(-1));
  return where(offset < 0, a, where(offset > 0, adjoint(a), real(a)));
}

Array no_values(const Array& a) {
  return constant_beside(a, 0, real_dtype(a.dtype()),
                         batched(a, std::min(a.shape(-1), a.shape(-2))));
}

/// An orthonormal factor with `n` rows, of an empty batch or matrix.
Array empty_basis(const Array& a, std::int64_t n, Factors factors) {
  return columns(identity_beside(a, n), 0,
                 factors == Factors::complete ? n : std::min(a.shape(-1), a.shape(-2)));
}

}  // namespace

Array cholesky(const Array& given, Triangle part) {
  const Array a = lowered("cholesky", given, part);
  if (a.size() == 0) return a;
  const Array l =
      differentiable(Function::cholesky, {hermitian(a)}, {factors::cholesky(stop_gradient(a))})[0];
  return part == Triangle::lower ? l : adjoint(l);
}

QR qr(const Array& given, Factors factors) {
  const Array a = as_matrices("qr", given);
  const std::int64_t m = a.shape(-2), n = a.shape(-1);
  if (a.size() == 0)
    return {empty_basis(a, m, factors),
            factors == Factors::complete ? a : rows(a, 0, std::min(m, n))};
  if (m < n) {
    const auto [q, r] = qr(columns(a, 0, m));
    return {q, concatenate({r, matmul(adjoint(q), columns(a, m, n - m))}, -1)};
  }
  const auto [q, r] = factors::qr(stop_gradient(a), factors, true);
  const Arrays results = differentiable(Function::qr, {a}, {q, r});
  return {results[0], results[1]};
}

Eigh eigh(const Array& given, Triangle part) {
  const Array a = lowered("eigh", given, part);
  if (a.size() == 0) return {no_values(a), a};
  const auto [values, vectors] = factors::eigh(stop_gradient(a), true);
  const Arrays results = differentiable(Function::eigh, {hermitian(a)}, {values, vectors});
  return {results[0], results[1]};
}

Array eigvalsh(const Array& given, Triangle part) {
  const Array a = lowered("eigvalsh", given, part);
  if (a.size() == 0) return no_values(a);
  return differentiable(Function::eigh, {hermitian(a)},
                        {factors::eigh(stop_gradient(a), false).eigenvalues})[0];
}

SVD svd(const Array& given, Factors factors) {
  const Array a = as_matrices("svd", given);
  if (a.size() == 0)
    return {empty_basis(a, a.shape(-2), factors), no_values(a),
            matrix_transpose(empty_basis(a, a.shape(-1), factors))};
  const auto [u, s, vh] = factors::svd(stop_gradient(a), factors, true);
  const Arrays results = differentiable(Function::svd, {a}, {s, u, vh});
  return {results[1], results[0], results[2]};
}

Array svdvals(const Array& given) {
  const Array a = as_matrices("svdvals", given);
  if (a.size() == 0) return no_values(a);
  return differentiable(Function::svd, {a},
                        {factors::svd(stop_gradient(a), Factors::reduced, false).s})[0];
}

}  // namespace weft::linalg
