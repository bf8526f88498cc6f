// Linear systems, inverses and least squares.
#include <array>

#include "engine/linalg/differentiable.hpp"
#include "engine/linalg/matrices.hpp"

namespace weft::linalg {

using namespace ops;
using primitive::stop_gradient;

namespace {

/// Both sides of a system as matrices of one dtype and rank.
struct Sides {
  Sides(const char* operation, const Array& matrices, const Array& given)
      : is_vector(given.shape().size() == 1) {
    if (given.ndim() == 0 || given.shape(is_vector ? -1 : -2) != matrices.shape(-2))
      fail<ShapeError>(operation, "matrices of shape {} do not match a right side of shape {}",
                       matrices.shape(), given.shape());
    const Array right = astype(is_vector ? as_column(given) : given, matrices.dtype());
    shape = ops::broadcast_shapes(operation, batch_of(matrices), batch_of(right));
    shape.push_back(matrices.shape(-1)), shape.push_back(right.shape(-1));
    a = with_rank(matrices, right.ndim()), b = with_rank(right, matrices.ndim());
  }

  bool is_empty() const { return a.size() == 0 || b.size() == 0; }
  Array zeros() const { return constant_beside(a, 0, a.dtype(), shape); }
  Array as_given(const Array& x) const { return is_vector ? squeeze(x, -1) : x; }

  bool is_vector;
  Shape shape;  ///< of the solution
  Array a, b;
};

/// Which singular values count.
Array is_significant(const Array& s, const Array& rtol) {
  return !(s <= rtol * columns(s, 0, std::min<std::int64_t>(1, s.shape(-1))));
}

Array rank_from(const Array& s, const Array& rtol) {
  return sum(is_significant(s, rtol) & !isnan(s), -1);
}

/// The rows of `x`, each divided by its singular value, or 0 if that does not count.
Array over(const Array& x, const Array& s, const Array& rtol) {
  return where(as_column(is_significant(s, rtol)), x / as_column(s), 0);
}

/// The solution, and the singular values. A tall system is first made square by a QR factorisation,
/// which turns `b` along with `a`.
std::pair<Array, Array> least_squares(const Array& a, const Array& b, const Array& rtol) {
  const std::int64_t n = a.shape(-1), k = b.shape(-1);
  if (a.shape(-2) >= 2 * (n + k) && batch_of(a) == batch_of(b)) {
    const Array r = rows(factors::qr(concatenate({a, b}, -1), Factors::reduced, false).r, 0, n);
    return least_squares(columns(r, 0, n), columns(r, n, k), rtol);
  }
  const auto [u, s, vh] = factors::svd(a, Factors::reduced, true);
  return {matmul(adjoint(vh), over(matmul(adjoint(u), b), s, rtol)), s};
}

}  // namespace

Array solve(const Array& a, const Array& b) {
  const Sides sides("solve", as_square("solve", a, b.dtype()), b);
  if (sides.is_empty()) return sides.as_given(sides.zeros());
  return sides.as_given(System::general(sides.a, "solve: {} is singular").solve(sides.b));
}

Array solve_triangular(const Array& a, const Array& b, Triangle part, Diagonal diagonal) {
  using enum factors::Method;
  const Sides sides("solve_triangular", as_square("solve_triangular", a, b.dtype()), b);
  if (sides.is_empty()) return sides.as_given(sides.zeros());
  const factors::Method method = diagonal == Diagonal::unit
                                     ? (part == Triangle::lower ? unit_lower : unit_upper)
                                     : (part == Triangle::lower ? lower : upper);
  return sides.as_given(
      System::triangular(sides.a, method, "solve_triangular: {} is singular").solve(sides.b));
}

Array inv(const Array& given) {
  const Array a = as_square("inv", given);
  if (a.size() == 0) return a;
  return matrix_transpose(System::general(a, "inv: {} is singular").transposed_inverse());
}

Array pseudo_inverse(const Array& a, const Array& rtol) {
  const auto [u, s, vh] = factors::svd(stop_gradient(a), Factors::reduced, true);
  return differentiable(Function::pinv, {a, rtol},
                        {matmul(adjoint(vh), over(adjoint(u), s, rtol))})[0];
}

Array pinv(const Array& given, const std::optional<Operand>& rtol) {
  const Array a = as_matrices("pinv", given), least = tolerance("pinv", a, rtol);
  return a.size() == 0 ? matrix_transpose(a) : pseudo_inverse(a, least);
}

LeastSquares lstsq(const Array& matrices, const Array& right, const std::optional<Operand>& rtol) {
  const Sides sides("lstsq", as_matrices("lstsq", matrices, right.dtype()), right);
  const Array &a = sides.a, &b = sides.b, least = tolerance("lstsq", a, rtol);
  const auto results = [&](const Array& x, const Array& values) {
    const Array error = b - matmul(a, x);
    return LeastSquares{sides.as_given(x), sum(real(conj(error) * error), -2),
                        reshape(rank_from(values, least), batch_of(matrices)),
                        reshape(values, batched(matrices, values.shape(-1)))};
  };
  if (sides.is_empty()) return results(sides.zeros(), svdvals(a));
  const auto [x, s] = least_squares(stop_gradient(a), stop_gradient(b), least);
  return results(differentiable(Function::lstsq, {a, b, least}, {x})[0],
                 differentiable(Function::svd, {a}, {s})[0]);
}

Array matrix_rank(const Array& given, const std::optional<Operand>& rtol) {
  if (given.ndim() < 2) return astype(any(given), int64);
  const Array a = as_matrices("matrix_rank", given), s = svdvals(a);
  return rank_from(s, tolerance("matrix_rank", a, rtol));
}

}  // namespace weft::linalg
