// Checks and small helpers for batches of matrices.
#pragma once

#include <optional>

#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/linalg.hpp>
#include <weft/products.hpp>
#include <weft/reductions.hpp>

#include "engine/graph/fail.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/views.hpp"

namespace weft::linalg {

/// The dtype in which linear algebra on this one is done.
DType solver_dtype(const char* operation, DType dtype);

void require_matrices(const char* operation, const Array& a);
/// `a` in the dtype for it, or for it and `other`.
Array as_matrices(const char* operation, const Array& a, std::optional<DType> other = {});
Array as_square(const char* operation, const Array& a, std::optional<DType> other = {});

Shape batch_of(const Array& a);
/// A batch like that of `a`, with these last axes.
Shape batched(const Array& a, const Shape& last);

inline Array adjoint(const Array& a) { return conj(matrix_transpose(a)); }
inline Array as_row(const Array& x) { return expand_dims(x, -2); }
inline Array as_column(const Array& x) { return expand_dims(x, -1); }
Array rows(const Array& a, std::int64_t start, std::int64_t count);
Array columns(const Array& a, std::int64_t start, std::int64_t count);

/// The column less the row, in an `n` by `n` matrix.
Array offsets(std::int64_t n);
/// Ones on the diagonal, in the dtype and on the device of `a`, and with its batch.
Array identity_beside(const Array& a, std::int64_t n);

/// `x`, which raises a LinAlgError when it is evaluated if `is_bad` holds for any of the batch. The
/// `{}` in the message stands for that matrix.
Array unless(const Array& is_bad, const char* message, const Array& x);

}  // namespace weft::linalg
