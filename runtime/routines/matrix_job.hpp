// A batch of factorisations or solves, in LAPACK's terms.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include <weft/dtype.hpp>

#include "runtime/routines/tasks.hpp"

namespace weft::runtime {

/// Each matrix is in column-major order. The operand is copied to the first result and worked on
/// there. The second result is LAPACK's `info`, as int32. The other arrays are:
///
///   lu        the pivots
///   solve     the factors and their pivots, which are read. The task speaks of their transpose
///   cholesky  none; it works on the upper triangle
///   qr        Q, if `vectors` asks for columns of it. The matrix is not wide
///   eigh      the eigenvalues; it reads the upper triangle
///   svd       the singular values; and if `vectors` asks for columns of U, that and VH. Not wide
struct MatrixJob {
  struct Other {
    DType dtype;
    std::vector<std::int64_t> shape;  ///< for one matrix, with the columns first
  };
  struct Memory {
    const std::byte* operand;
    std::byte *work, *status;
    std::array<std::byte*, 3> others{};
  };

  std::vector<Other> others() const;
  std::size_t matrix_bytes() const { return rows * columns * itemsize(dtype); }
  /// From one matrix to the next in each of the others.
  std::array<std::size_t, 3> other_bytes() const;
  /// The part of the memory that is for one matrix.
  Memory part(Memory all, const std::array<std::size_t, 3>& other_bytes, std::int64_t matrix) const;

  /// The elements of workspace with which LAPACK runs its blocked algorithms.
  std::int64_t workspace() const;
  /// Whether LAPACK's 32-bit integers can count all that.
  bool fits() const;

  /// "s", "d", "c" or "z".
  char letter() const { return "sdcz"[static_cast<int>(dtype) - static_cast<int>(float32)]; }

  MatrixTask task;
  DType dtype;
  std::int64_t count, rows, columns, vectors;
};

/// The bytes of 1 in a float or a complex dtype. After a float's come those of 0.
const std::byte* one_of(DType dtype);

}  // namespace weft::runtime
