// The factorisations that linear algebra is built on. Each is written out in a kernel for small
// real matrices, and otherwise is a call of a library. They have no derivatives, and their operands
// are checked, not empty, and hidden from every tape.
#pragma once

#include <weft/linalg.hpp>

#include "runtime/routines/tasks.hpp"

namespace weft::linalg::factors {

using Method = runtime::MatrixTask::Method;

/// A square matrix in a form in which it can be solved with.
struct Solvable {
  Array triangles;  ///< the product of whose diagonal is the determinant, but for the sign
  Array pivots;     ///< for each row, the one that it was exchanged for, counted from 1
  Method method = Method::lu;
};

Solvable lu(const Array& a);
/// Whether that gives the transposed factors of the transpose.
bool factorises_transpose(const Array& a);
Solvable triangle(const Array& a, Method method);
/// The same, with which a solve raises this error if the diagonal has a 0.
Solvable regular(const Solvable& a, const char* message);
/// For `b` of the same rank and dtype.
Array solve(const Solvable& a, const Array& b, bool transposed);
/// From LU factors. The result lies in row-major order once it is transposed back.
Array transposed_inverse(const Solvable& a);

// These two read the lower triangle.
Array cholesky(const Array& a);
/// Without `has_vectors`, this and the next two leave their orthonormal factors empty.
Eigh eigh(const Array& a, bool has_vectors);
/// Of a matrix that is not wide.
QR qr(const Array& a, Factors factors, bool has_vectors);
SVD svd(const Array& a, Factors factors, bool has_vectors);

}  // namespace weft::linalg::factors
