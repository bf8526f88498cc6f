// Factorisations by their residuals, and what no generated case meets.
#include <doctest/doctest.h>

#include "tests/toolbox/compare.hpp"

namespace weft::test {
namespace {

using namespace linalg;

/// Matrices whose singular values fall from 1 to `least`.
Array graded(std::int64_t count, std::int64_t m, std::int64_t n, DType dtype, double least) {
  const std::int64_t k = std::min(m, n);
  const Array s = exp(linspace(0, std::log(least), k, detail::real_dtype(dtype)));
  return matmul(qr(noise({count, m, k}, dtype, 1)).q * s,
                adjoint(qr(noise({count, n, k}, dtype, 2)).q))
      .eval();
}

double from_orthonormal(const Array& q) {
  const Array gram = matmul(adjoint(q), q);
  return error_of(gram, broadcast_to(eye(q.shape(-1), q.dtype()), gram.shape()));
}

void check_spectra(const Array& a, double bound) {
  const auto [u, s, vh] = svd(a, Factors::reduced);
  CHECK(error_of(matmul(u * expand_dims(s, -2), vh), a, 0) < bound);
  CHECK(from_orthonormal(u) < bound);
  CHECK(from_orthonormal(adjoint(vh)) < bound);
  CHECK(all((diff(s) <= 0)).item<bool>());
  if (a.shape(-1) != a.shape(-2)) return;
  const Array h = (a / 2 + adjoint(a) / 2).eval();
  const auto [w, v] = eigh(h);
  CHECK(error_of(matmul(v * expand_dims(w, -2), adjoint(v)), h, 0) < bound);
  CHECK(from_orthonormal(v) < bound);
  CHECK(all(diff(w) >= 0).item<bool>());
}

TEST_CASE("linalg: residuals are small on ill-conditioned matrices") {
  const std::tuple<int, int, int, DType> kinds[]{
      {300, 2, 2, float32}, {300, 3, 3, float64},    {50, 6, 6, float64},   {9, 5, 5, complex64},
      {3, 70, 20, float32}, {2, 20, 70, complex128}, {1, 200, 200, float64}};
  for (const auto& [count, m, n, dtype] : kinds) {
    INFO(fmt::format("{} of {} by {} in {}", count, m, n, dtype));
    const double eps = finfo(dtype).eps, bound = 30 * eps * std::sqrt(std::max(m, n));
    const Array a = graded(count, m, n, dtype, 100 * eps);
    check_spectra(a, bound);
    const auto [q, r] = qr(a, Factors::complete);
    CHECK(error_of(matmul(q, r), a) < bound);
    CHECK(from_orthonormal(q) < bound);
    if (m != n) continue;
    const Array b = matmul(a, noise({n, 2}, dtype)).eval();
    CHECK(error_of(matmul(a, solve(a, b)), b) < 10 * bound);
    const Array root = graded(count, n, n, dtype, std::sqrt(100 * eps)),
                definite = matmul(root, adjoint(root)).eval(), l = cholesky(definite);
    CHECK(error_of(matmul(l, adjoint(l)), definite) < bound);
  }
}

TEST_CASE("linalg: small spectra converge at any rank, scale and multiplicity") {
  for (const DType dtype : {float32, float64}) {
    const FloatInfo limits = finfo(dtype);
    const Array a = noise({20'000, 3, 3}, dtype), q = qr(a).q.eval();
    const Array close = matmul(
        q * (1 + noise({20'000, 1, 3}, dtype, 1) * exp(-10 * abs(noise({20'000, 1, 1}, dtype, 2)))),
        matrix_transpose(q));
    for (const Array& x : {a, round(a), close, a * exp(-8 * abs(noise(a.shape(), dtype, 3))),
                           a * (limits.max / 64), a * (limits.smallest_normal / limits.eps)})
      check_spectra(x.eval(), 30 * limits.eps);
  }
}

TEST_CASE("linalg: pivots, and scales far from 1") {
  CHECK(array_equal(solve(array({{0, 1}, {1, 0}}), array({2, 3})), array({3.0, 2.0})));
  CHECK(array_equal(solve_tridiagonal(1, 0, 1, array({2, 3})), array({3.0, 2.0})));
  CHECK(error_of(inv(1e-20 * eye(3, float32)), 1e20 * eye(3, float32)) < 1e-6);
  CHECK(det(diag(array({1e200, 1e200, 1e-200}))).item<double>() == doctest::Approx(1e200));
  CHECK(slogdet(1e-10 * eye(100, float32)).logabsdet.item<double>() == doctest::Approx(-2302.585));
  const Array uneven = array({{1e15F, 0.0F, 0.0F}, {0.0F, 1.0F, 2.0F}, {0.0F, 2.0F, 1.0F}});
  CHECK(error_of(eigvalsh(uneven)[slice(0, 2)], array({-1, 3})) < 1e-6);
  CHECK(error_of(svdvals(uneven)[slice(1, 3)], array({3, 1})) < 1e-6);
  CHECK(vector_norm(array({3e30F, 4e30F}), 3).item<double>() == doctest::Approx(4.497941e30));
  CHECK(error_of(lstsq(array({{1, 1}, {1, 1}, {1, 1}}), array({1, 2, 3})).solution,
                 array({1.0, 1.0})) < 1e-14);
}

TEST_CASE("linalg: a bad matrix is named") {
  for (const int n : {3, 8}) {
    const Array a = broadcast_to(eye(n, float64), {5, n, n}).at(3, 1, 1).set(0),
                b = ones({n}, float64);
    CHECK_THROWS_WITH_AS(solve(a, b).eval(), "solve: matrix 3 of the batch is singular",
                         LinAlgError);
    CHECK_THROWS_WITH_AS(inv(a[3]).sum().eval(), "inv: the matrix is singular", LinAlgError);
    CHECK_THROWS_AS(solve_triangular(a, b).eval(), LinAlgError);
    CHECK_THROWS_AS(grad([&](const Array& x) { return solve(a, x).sum(); })(b).eval(), LinAlgError);
    CHECK_THROWS_WITH_AS(cholesky(a).eval(),
                         "cholesky: matrix 3 of the batch is not positive definite", LinAlgError);
    CHECK_THROWS_AS(cholesky(-a[0]).eval(), LinAlgError);
    CHECK(array_equal(det(a), array({1.0, 1.0, 1.0, 0.0, 1.0})));
  }
  CHECK_THROWS_AS(solve_tridiagonal(1, 1, 1, ones({2}, float64)).eval(), LinAlgError);
  const auto total = [](const Array& b) { return solve_tridiagonal(1, 1, 1, b).sum(); };
  CHECK_THROWS_AS(grad(total)(ones({2}, float64)).eval(), LinAlgError);
  CHECK_THROWS_AS((void)inv(ones({2, 3}, float64)), ShapeError);
  CHECK_THROWS_AS((void)solve(eye(2, float64), ones({3}, float64)), ShapeError);
  CHECK_THROWS_AS((void)det(eye(2, float16)), DTypeError);
  CHECK_THROWS_AS((void)matrix_norm(eye(2, float64), 3), ValueError);
  CHECK_THROWS_AS((void)eigh(zeros({40'000, 40'000}, float32)), ShapeError);
}

TEST_CASE("linalg: NaN and infinity spoil their own matrix alone") {
  for (const int n : {3, 9}) {
    const Array a = noise({3, n, n}, float64).at(0, 1, 0).set(NAN).at(2, 2, 2).set(INFINITY).eval();
    for (const Array& values :
         {svdvals(a), eigvalsh(a), svd(a).u(slice(), 0), eigh(a).eigenvectors(slice(), 0)})
      CHECK(array_equal(isnan(values), broadcast_to(array({{true}, {false}, {true}}), {3, n})));
    CHECK(!any(isnan(eigvalsh(a[0], Triangle::upper))).item<bool>());
  }
}

TEST_CASE("linalg: empty matrices and batches") {
  const Array none = zeros({2, 0, 0}, float64), flat = zeros({3, 0}, float32);
  CHECK(array_equal(det(none), ones({2}, float64)));
  CHECK(inv(zeros({0, 3, 3}, int32)).shape() == Shape{0, 3, 3});
  CHECK(solve(eye(3, float32), flat).shape() == Shape{3, 0});
  CHECK(array_equal(svd(flat).u, eye(3, float32)));
  CHECK(qr(flat).r.shape() == Shape{0, 0});
  CHECK(pinv(flat).shape() == Shape{0, 3});
  CHECK(matrix_rank(flat).item<int>() == 0);
  CHECK(lstsq(flat, ones({3}, float32)).residuals.item<float>() == 3);
}

TEST_CASE("linalg: derivatives at singular matrices and repeated eigenvalues") {
  const auto determinant = [](const Array& a) { return det(a); };
  CHECK(error_of(grad(determinant)(array({{1.0, 2.0}, {2.0, 4.0}})),
                 array({{4.0, -2.0}, {-2.0, 1.0}})) < 1e-14);
  CHECK(error_of(grad(determinant)(array({{0.0, 1.0}, {0.0, 0.0}})),
                 array({{0.0, 0.0}, {-1.0, 0.0}})) < 1e-14);
  CHECK(error_of(grad(determinant)(diag(array({1e10F, 1e-5F, 0.0F}))),
                 diag(array({0.0, 0.0, 1e5}))) < 1e-6);
  for (const int n : {4, 7}) {
    // Every pivot is 0, yet the rank is only one short.
    const Array steps = triu(ones({n, n}, float32), 1),
                corner = zeros_like(steps).at(-1, 0).set(n % 2 == 0 ? -1 : 1);
    CHECK(array_equal(grad(determinant)(steps), corner));
    CHECK(array_equal(grad(determinant)(transpose(steps)), transpose(corner)));
    // A determinant is linear in each entry, so a difference is exact.
    const Array sparse =
        (round(noise({200, n, n}, float64)) * (noise({200, n, n}, float64, 1) > 0.2)).eval();
    const Array nudged = expand_dims(sparse, 1) + eye(n * n, float64).reshape({-1, n, n});
    CHECK(error_of(vmap(grad(determinant))(sparse),
                   (det(nudged) - expand_dims(det(sparse), 1)).reshape({-1, n, n})) < 1e-13);
  }
  const Array gap = eye(8, float64).at(2, 2).set(0);
  CHECK(error_of(grad(determinant)(gap), eye(8, float64) - gap) < 1e-14);
  CHECK(error_of(hessian(determinant)(zeros({2, 2}, float64)).reshape({4, 4}),
                 flip(diag(array({1.0, -1.0, -1.0, 1.0})), 0)) < 1e-14);
  for (const int n : {3, 5}) {
    CHECK(error_of(grad([](const Array& a) { return eigvalsh(a).sum(); })(eye(n, float64)),
                   eye(n, float64)) < 1e-14);
    CHECK(error_of(grad([](const Array& a) { return svd(a).s.sum(); })(eye(n, float64)),
                   eye(n, float64)) < 1e-14);
    // The greatest eigenvalue is simple, so its vector has a derivative though the others have
    // none.
    const auto leading = [](const Array& a) { return square(eigh(a).eigenvectors(0, -1)).sum(); };
    CHECK(all(isfinite(grad(leading)(eye(n, float64).at(0, 0).set(2)))).item<bool>());
  }
  const Array a = stack({eye(2, float64), zeros({2, 2}, float64)});
  CHECK(array_equal(grad([](const Array& x) { return slogdet(x).logabsdet[0]; })(a), a));
}

TEST_CASE("linalg: batches of small matrices run in the kernel around them") {
  const auto kernels_for = [](const Array& y) {
    const std::int64_t before = stats().kernels_run;
    y.eval();
    return stats().kernels_run - before;
  };
  for (const int n : {2, 3, 6}) {
    INFO("side ", n);
    const Array a = noise({1000, n, n}, float64), b = noise({1000, n, 1}, float64),
                shifted = a + 20 * eye(n, float64);
    CHECK(kernels_for(2 * solve(shifted, b)) == 1);
    CHECK(kernels_for(inv(shifted) * b) == 1);
    CHECK(kernels_for(det(shifted) + 1) == 1);
    CHECK(kernels_for(cholesky(shifted) + 1) == 1);
    CHECK(kernels_for(matmul(a, matrix_transpose(a)) + 1) == 1);
    if (n > 3) continue;
    const std::int64_t before = stats().kernels_run;
    eval(inv(shifted), det(shifted));
    CHECK(stats().kernels_run - before == 1);
    const auto [u, s, vh] = svd(a);
    CHECK(kernels_for(matmul(u, vh)) == 1);
    CHECK(kernels_for(exp(eigvalsh(a)).sum(-1)) == 1);
  }
}

}  // namespace
}  // namespace weft::test
