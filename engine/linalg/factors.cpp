// A library goes by columns, and so sees the transpose of each matrix here. Only QR and the right
// side of a solve have to be turned for it.
#include "engine/linalg/factors.hpp"

#include <algorithm>
#include <limits>

#include "engine/linalg/matrices.hpp"

namespace weft::linalg::factors {

using namespace ops;

namespace {

using Kind = runtime::MatrixTask::Kind;

bool is_small(const Array& a, std::int64_t most = ir::most_small_side) {
  return !is_complex(a.dtype()) && a.shape(-1) == a.shape(-2) && a.shape(-1) <= most;
}

Array last_row(const Array& packed) { return squeeze(rows(packed, packed.shape(-2) - 1, 1), -2); }

/// A library may never finish with NaN or infinity, so it gets zeros, and its results become NaN.
class Screened {
 public:
  Screened(const Array& a, const Array& is_read)
      : is_spoilt_(any(is_read & !isfinite(a), {-2, -1})), matrices(where(spread(a), 0, a)) {}

  Array result(const Array& x, const Array& status, const char* message) const {
    return where(spread(x), std::numeric_limits<double>::quiet_NaN(),
                 unless(status != 0, message, x));
  }

 private:
  Array spread(const Array& x) const {
    return with_trailing(is_spoilt_, x.ndim() - is_spoilt_.ndim());
  }

  Array is_spoilt_;

 public:
  Array matrices;
};

}  // namespace

Solvable lu(const Array& a) {
  if (!is_small(a)) {
    const Arrays results = primitive::lapack({Kind::lu}, {a});
    return {results[0], results[2]};
  }
  const Array packed = primitive::small_matrix({Kind::lu}, {a});
  return {rows(packed, 0, a.shape(-1)), last_row(packed)};
}

bool factorises_transpose(const Array& a) { return !is_small(a); }

Solvable triangle(const Array& a, Method method) {
  return {a, constant(0, is_small(a) ? a.dtype() : int32, batched(a, a.shape(-1))), method};
}

// The check goes with what costs least to compute again.
Solvable regular(const Solvable& a, const char* message) {
  const Array is_singular = any(linalg::diagonal(a.triangles) == 0, -1);
  if (is_small(a.triangles)) return {unless(is_singular, message, a.triangles), a.pivots, a.method};
  return {a.triangles, unless(is_singular, message, a.pivots), a.method};
}

Array solve(const Solvable& a, const Array& b, bool transposed) {
  const Shape batch = ops::broadcast_shapes("solve", batch_of(a.triangles), batch_of(b));
  const auto whole = [&](const Array& x) {
    Shape shape = shape_of(x);
    std::ranges::copy(batch, shape.begin());
    return broadcast_to(x, shape);
  };
  if (is_small(a.triangles))
    return primitive::small_matrix({Kind::solve, a.method, transposed},
                                   {whole(b), a.triangles, as_row(a.pivots)});
  const bool is_shared = ir::product(batch_of(a.triangles)) == 1;
  return matrix_transpose(
      primitive::lapack({Kind::solve, a.method, transposed},
                        {matrix_transpose(whole(b)), is_shared ? a.triangles : whole(a.triangles),
                         is_shared ? a.pivots : whole(a.pivots)})[0]);
}

Array transposed_inverse(const Solvable& a) {
  if (is_small(a.triangles))
    return primitive::small_matrix({Kind::solve}, {a.triangles, as_row(a.pivots)});
  return solve(a, identity_beside(a.triangles, a.triangles.shape(-1)), true);
}

Array cholesky(const Array& a) {
  constexpr const char* message = "cholesky: {} is not positive definite";
  const auto has_failed = [](const Array& l) { return !all(real(linalg::diagonal(l)) > 0, -1); };
  if (is_small(a)) {
    const Array l = primitive::small_matrix({Kind::cholesky}, {a});
    return unless(has_failed(l), message, l);
  }
  const Arrays results = primitive::lapack({Kind::cholesky}, {a});
  return unless(has_failed(results[0]) | (results[1] != 0), message, tril(results[0]));
}

Eigh eigh(const Array& a, bool has_vectors) {
  const std::int64_t n = a.shape(-1);
  if (is_small(a, 3)) {
    const Array packed = primitive::small_matrix({Kind::eigh}, {a});
    return {last_row(packed), has_vectors ? rows(packed, 0, n) : Array()};
  }
  const Screened screened(a, offsets(n) <= 0);
  const Arrays results = primitive::lapack({Kind::eigh}, {screened.matrices}, has_vectors ? n : 0);
  const auto checked = [&](const Array& x) {
    return screened.result(x, results[1], "eigh: the iteration for {} did not converge");
  };
  return {checked(results[2]), has_vectors ? checked(adjoint(results[0])) : Array()};
}

QR qr(const Array& a, Factors factors, bool has_vectors) {
  const std::int64_t vectors = a.shape(factors == Factors::complete ? -2 : -1);
  const Arrays results =
      primitive::lapack({Kind::qr}, {matrix_transpose(a)}, has_vectors ? vectors : 0);
  return {has_vectors ? matrix_transpose(results[2]) : Array(),
          triu(rows(matrix_transpose(results[0]), 0, vectors))};
}

SVD svd(const Array& a, Factors factors, bool has_vectors) {
  const std::int64_t m = a.shape(-2), n = a.shape(-1);
  if (is_small(a, 3)) {
    const Array packed = primitive::small_matrix({Kind::svd}, {a});
    return {has_vectors ? rows(packed, 0, n) : Array(), last_row(packed),
            has_vectors ? rows(packed, n, n) : Array()};
  }
  if (m > n) {
    const auto [u, s, vh] = svd(matrix_transpose(a), factors, has_vectors);
    return has_vectors ? SVD{matrix_transpose(vh), s, matrix_transpose(u)} : SVD{u, s, vh};
  }
  const Screened screened(a, constant(true, bool_));
  const Arrays results = primitive::lapack({Kind::svd}, {screened.matrices},
                                           !has_vectors                   ? 0
                                           : factors == Factors::complete ? n
                                                                          : m);
  const auto checked = [&](std::size_t k) {
    return k < results.size() ? screened.result(results[k], results[1],
                                                "svd: the iteration for {} did not converge")
                              : Array();
  };
  return {checked(4), checked(2), checked(3)};
}

}  // namespace weft::linalg::factors
