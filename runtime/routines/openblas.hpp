// The system's OpenBLAS, which the host may be using too, or may load later.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>

#include "runtime/system/library.hpp"

namespace weft::runtime {

class OpenBlas : public Library {
 public:
  /// A library may be built for 32-bit or for 64-bit integers under one name. Either kind
  /// takes a register or a stack slot of 64 bits, so a wide value that would fit suits both.
  template <class T>
  using Gemm = void (*)(int layout, int a_form, int b_form, std::int64_t m, std::int64_t n,
                        std::int64_t k, T alpha, const T* a, std::int64_t a_lead, const T* b,
                        std::int64_t b_lead, T beta, T* c, std::int64_t c_lead);

  /// OpenBLAS has a fixed table of work buffers, one for each call in progress.
  static constexpr int most_callers = 32;

  /// Opened on first use. Null if it is not installed.
  static const OpenBlas* get();

  /// Only the build for POSIX threads is sure to take calls from several at once.
  bool is_reentrant() const { return threading_ == Threading::posix; }

  /// OpenBLAS prefetches past what it has packed, and where that page has never been touched, some
  /// processors take three times as long. This maps the start of so many of its work buffers.
  void map_buffers(int callers) const;

  /// While one lives, OpenBLAS works on its caller's thread alone. Unless the library is reentrant,
  /// only the thread that made the turn may call it. The host's settings come back afterwards.
  ///
  /// One that asks for more threads gets them if no other turn is on, and others then wait for it.
  class Turn {
   public:
    explicit Turn(const OpenBlas& blas, int threads = 1);
    ~Turn();

   private:
    const OpenBlas& blas_;
    std::unique_lock<std::mutex> lock_;
    int hosts_openmp_threads_ = 0, threads_ = 1;
  };

  /// Of every function's name: "64_" in some builds with 64-bit integers.
  const std::string suffix = Symbol(handle, "cblas_sgemm").address != nullptr ? "" : "64_";
  Gemm<float> sgemm = find("cblas_sgemm" + suffix);
  Gemm<double> dgemm = find("cblas_dgemm" + suffix);
  bool has_wide_integers = false;

 private:
  enum class Threading : std::uint8_t { none, posix, openmp };

  /// `hosts` is the library if the host has loaded it already.
  explicit OpenBlas(void* hosts);
  void set_threads(int count) const;

  Threading threading_ = Threading::none;
  int (*get_parallel_)() = find("openblas_get_parallel" + suffix);
  int (*get_num_threads_)() = find("openblas_get_num_threads" + suffix);
  void (*set_num_threads_)(int) = find("openblas_set_num_threads" + suffix);
  int* thread_count_ =
      Symbol(handle, "blas_cpu_number");  ///< what those two use, if it is exported
  int (*omp_get_max_threads_)() = nullptr;
  void (*omp_set_num_threads_)(int) = nullptr;
  void* (*take_buffer_)(int) = Symbol(handle, "blas_memory_alloc");
  void (*return_buffer_)(void*) = Symbol(handle, "blas_memory_free");
  mutable std::atomic<int> mapped_ = 0;
};

}  // namespace weft::runtime
