// Linear algebra on a few of a kernel's values, with selects in place of branches.
#pragma once

#include <vector>

#include "ir/kernel/builder.hpp"

namespace weft::ir {

/// A float32 or float64 value of a kernel.
struct Real {
  KernelBuilder* build;
  ValueId id;
};

/// By rows.
using Matrix = std::vector<std::vector<Real>>;

Matrix transposed(const Matrix& a);

/// Gaussian elimination with partial pivoting. The result has both triangles, and a last row with
/// the row, counted from 1, that each was exchanged for.
Matrix lu(Matrix a);
/// Solves with those factors, or with their transpose.
Matrix solve_lu(const Matrix& factors, const std::vector<Real>& pivots, Matrix b,
                bool is_transposed);
/// The same for the transpose and the identity, with one division for each row.
Matrix invert_transpose(const Matrix& factors, const std::vector<Real>& pivots);
/// Solves with one triangle of `a`.
Matrix substitute(const Matrix& a, Matrix b, bool is_lower, bool has_unit_diagonal);
/// Of the lower triangle. Unless that is positive definite, some of the diagonal is 0 or NaN.
Matrix cholesky(Matrix a);

// These take Jacobi's rotations, as many as 3 rows need. A matrix that is not finite gives NaN.

/// Of the lower triangle: the eigenvectors as columns, and a last row of ascending eigenvalues.
Matrix eigh(Matrix a);
/// The rows of `u`, those of `vh`, and a last row of descending singular values.
Matrix svd(Matrix a);

}  // namespace weft::ir
