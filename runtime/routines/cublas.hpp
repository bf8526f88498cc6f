// Matrix products and triangular solves through cuBLAS, which is opened on first use.
#pragma once

#include <weft/dtype.hpp>

#include "runtime/cuda/command.hpp"
#include "runtime/routines/matrix_job.hpp"

namespace weft::runtime::cublas {

/// `count` products of row-major matrices. The results lie one after another.
struct Product {
  struct Matrices {
    const std::byte* first;
    int lead;  ///< from one row to the next, or if transposed, one column
    bool transposed;
    std::int64_t stride;  ///< from one matrix to the next; not negative
  };

  DType dtype;  ///< of the operands. 16-bit floats give float32
  int count, rows, inner, columns;
  Matrices a, b;
  std::byte* result;
};

/// False if there is no cuBLAS that the driver can run. Throws if it does not start on this GPU.
bool works(int device);

/// Only for a GPU on which it works.
cuda::LibraryCall multiply(int device, const Product& product);

/// A triangular solve, whose right side is in its place already. Throws a MissingLibrary.
cuda::LibraryCall substitute(int device, const MatrixJob& job, const MatrixJob::Memory& memory);

}  // namespace weft::runtime::cublas
