// The stand-in for cuBLAS's handle.
#pragma once

#include <cublas_v2.h>

#include "tests/simulator/machine.hpp"

struct cublasContext {  // NOLINT(readability-identifier-naming)
  CUcontext context;
  CUstream stream = nullptr;
  /// A library may be set up to start in another mode than its default.
  cublasMath_t mode = CUBLAS_TF32_TENSOR_OP_MATH;
};
