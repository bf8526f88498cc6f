// Linear algebra on the last two axes. The others are a batch, and broadcast.
//
// Integers become float64, and 16-bit floats are a DTypeError. A matrix that is singular or not
// positive definite is a LinAlgError, which names it and comes when the result is evaluated.
#pragma once

#include <string_view>

#include <weft/array.hpp>

namespace weft::linalg {

// ---- Equations

/// The `x` with `matmul(a, x) == b`. As in NumPy 2, `b` is a vector only if it has one axis.
[[nodiscard]] WEFT_API Array solve(const Array& a, const Array& b);

/// The part of a matrix that is read.
enum class Triangle : bool { upper, lower };
/// Whether its diagonal is read, or taken to be ones.
enum class Diagonal : bool { given, unit };

/// `solve` for a triangular matrix.
[[nodiscard]] WEFT_API Array solve_triangular(const Array& a, const Array& b,
                                              Triangle part = Triangle::upper,
                                              Diagonal diagonal = {});

/// Solves `lower[i] * x[i - 1] + diagonal[i] * x[i] + upper[i] * x[i + 1] == b[i]` along the last
/// axis, with pivoting. All four broadcast, and `lower[0]` and `upper[-1]` are not read.
[[nodiscard]] WEFT_API Array solve_tridiagonal(Operand lower, Operand diagonal, Operand upper,
                                               const Array& b);

/// The inverse.
[[nodiscard]] WEFT_API Array inv(const Array& a);

struct LeastSquares {
  Array solution;
  Array residuals;  ///< the squared length of each column of `b - matmul(a, solution)`
  Array rank, singular_values;
};
/// The shortest `x` that brings `matmul(a, x)` nearest to `b`. Singular values up to `rtol` times
/// the greatest count as 0. The default is the dtype's epsilon times the longer side. An array
/// gives each matrix its own.
[[nodiscard]] WEFT_API LeastSquares lstsq(const Array& a, const Array& b,
                                          const std::optional<Operand>& rtol = {});

/// The pseudo-inverse, with `rtol` as for `lstsq`.
[[nodiscard]] WEFT_API Array pinv(const Array& a, const std::optional<Operand>& rtol = {});

// ---- Factorisations

/// The lower triangular `l` with `a == l l^H`, from that triangle of `a`; or the upper `l^H`.
[[nodiscard]] WEFT_API Array cholesky(const Array& a, Triangle part = Triangle::lower);

/// Whether orthonormal factors are square, or have only the vectors that the product needs.
enum class Factors : bool { reduced, complete };

struct QR {
  Array q, r;
};
/// Orthonormal columns times an upper triangle.
[[nodiscard]] WEFT_API QR qr(const Array& a, Factors factors = Factors::reduced);

struct Eigh {
  Array eigenvalues;   ///< ascending
  Array eigenvectors;  ///< as columns
};
/// Of a symmetric or Hermitian matrix. One that is not finite gives NaN.
[[nodiscard]] WEFT_API Eigh eigh(const Array& a, Triangle part = Triangle::lower);
[[nodiscard]] WEFT_API Array eigvalsh(const Array& a, Triangle part = Triangle::lower);

struct SVD {
  Array u, s, vh;
};
/// `a == u diag(s) vh`, with `s` descending. A matrix that is not finite gives NaN.
[[nodiscard]] WEFT_API SVD svd(const Array& a, Factors factors = Factors::complete);
[[nodiscard]] WEFT_API Array svdvals(const Array& a);

// ---- Numbers of a matrix

/// The determinant.
[[nodiscard]] WEFT_API Array det(const Array& a);

struct SlogDet {
  Array sign, logabsdet;
};
/// The determinant as its sign and the logarithm of its magnitude, which do not overflow.
[[nodiscard]] WEFT_API SlogDet slogdet(const Array& a);

/// How many singular values exceed `rtol` times the greatest, as int64. See `lstsq`.
[[nodiscard]] WEFT_API Array matrix_rank(const Array& a, const std::optional<Operand>& rtol = {});

/// The order of a norm: a number, which may be infinite, or for a matrix "fro" or "nuc".
struct Order {
  Order() = default;
  template <Scalar T>
  Order(T power) : number(static_cast<double>(power)) {}
  Order(const char* text) : name(text) {}

  std::optional<double> number;
  std::string_view name;
};

/// The norm of all the elements along these axes.
[[nodiscard]] WEFT_API Array vector_norm(const Array& x, double order = 2, const Axes& axes = {},
                                         KeepDims keep = {});
/// Of order "fro", which is the default, "nuc", or 1, 2 or infinity with either sign.
[[nodiscard]] WEFT_API Array matrix_norm(const Array& a, Order order = {}, KeepDims keep = {});
/// The first for one axis, and the second for two. With no order it is Euclidean for any.
[[nodiscard]] WEFT_API Array norm(const Array& x, Order order = {}, const Axes& axes = {},
                                  KeepDims keep = {});

// ---- Products, in any dtype

/// `a` times itself, `n` times over. A negative power is that of the inverse.
[[nodiscard]] WEFT_API Array matrix_power(const Array& a, detail::Int n);

/// The cross product of vectors of three elements along `axis`.
[[nodiscard]] WEFT_API Array cross(const Array& a, const Array& b, detail::Int axis = -1);

/// `weft::diagonal` and `weft::trace` on the last two axes.
[[nodiscard]] WEFT_API Array diagonal(const Array& a, detail::Int k = 0);
[[nodiscard]] WEFT_API Array trace(const Array& a, detail::Int k = 0);

}  // namespace weft::linalg
