// Factorisations on a GPU, through cuSOLVER, which is opened when the first is made.
#pragma once

#include "runtime/cuda/command.hpp"
#include "runtime/routines/matrix_job.hpp"

namespace weft::runtime::cusolver {

/// One matrix after another. Throws a MissingLibrary.
cuda::LibraryCall factorise(int device, const MatrixJob& job, const MatrixJob::Memory& memory);

}  // namespace weft::runtime::cusolver
