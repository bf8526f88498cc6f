// The functions of matrices that have derivatives of their own. engine/primitives/linalg.cpp has
// the rules, which are written with these same functions.
#pragma once

#include "engine/linalg/factors.hpp"

namespace weft::linalg {

/// With the inputs of each, of which the first is the matrix, and all have as many batch axes.
enum class Function : std::uint8_t {
  solve,      ///< (a, b, triangles, pivots; MatrixTask)
  det,        ///< (a)
  cofactors,  ///< (a)
  slogdet,    ///< (a)
  cholesky,   ///< (a), which is Hermitian
  eigh,       ///< likewise: the values, and maybe the vectors
  qr,         ///< (a), which is not wide
  svd,        ///< (a): the values, and maybe `u` and `vh`
  pinv,       ///< (a, rtol)
  lstsq,      ///< (a, b, rtol): the solution
};

/// Values that were computed from `stop_gradient` of the inputs, with the function's derivative.
Arrays differentiable(Function function, const Arrays& inputs, const Arrays& values,
                      std::int64_t parameter = 0);

/// A square matrix with its factors, which every solve and every derivative of one reuses.
struct System {
  /// Each takes a matrix that is not empty. With a message, a solve checks that it is regular.
  static System general(const Array& a, const char* message = nullptr);
  static System triangular(const Array& a, factors::Method method, const char* message = nullptr);

  /// For `b` of the same rank and dtype.
  Array solve(const Array& b, bool transposed = false) const;
  /// Of a general one.
  Array transposed_inverse() const;

  Array matrix;
  factors::Solvable factored;
};

/// The derivative of the determinant, which a singular matrix has too.
Array cofactors(const Array& a);

/// `pinv` with a tolerance for each matrix.
Array pseudo_inverse(const Array& a, const Array& rtol);

/// That array, for a matrix like `a`.
Array tolerance(const char* operation, const Array& a, const std::optional<Operand>& rtol);

}  // namespace weft::linalg
