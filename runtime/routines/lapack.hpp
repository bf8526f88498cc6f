// Factorisations on the CPU, through the LAPACK that is part of OpenBLAS.
#pragma once

#include "runtime/routines/matrix_job.hpp"

namespace weft::runtime {

class OpenBlas;

class Lapack {
 public:
  /// Throws a MissingLibrary.
  Lapack(const MatrixJob& given, int threads);

  std::size_t scratch_bytes() const { return workers_ * worker_bytes_; }
  /// A batch is shared among Weft's threads, and one large matrix among OpenBLAS's.
  void run(const MatrixJob::Memory& memory, std::byte* scratch) const noexcept;

  MatrixJob job;

 private:
  void run_one(const MatrixJob::Memory& memory, std::byte* scratch) const;
  void run_staged(const MatrixJob::Memory& memory, std::byte* scratch) const;

  const OpenBlas* blas_;
  std::array<void*, 2> functions_{};
  std::array<std::size_t, 3> other_bytes_;
  int workers_, inner_threads_;
  std::size_t staged_bytes_ = 0, work_bytes_, real_bytes_, worker_bytes_;
};

}  // namespace weft::runtime
