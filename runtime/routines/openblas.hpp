// The system's OpenBLAS, which the host may be using too, or may load later.
#pragma once

#include <cstdint>
#include <mutex>

namespace weft::runtime {

class OpenBlas {
 public:
  /// A library may be built for 32-bit or for 64-bit integers under one name. On x86-64 either kind
  /// takes a register or a stack slot of 64 bits, so a wide value that would fit suits both.
  template <class T>
  using Gemm = void (*)(int layout, int a_form, int b_form, std::int64_t m, std::int64_t n,
                        std::int64_t k, T alpha, const T* a, std::int64_t a_lead, const T* b,
                        std::int64_t b_lead, T beta, T* c, std::int64_t c_lead);

  /// Opened on first use. Null if it is not installed.
  static const OpenBlas* get();

  /// Only the build for POSIX threads is sure to take calls from several at once.
  bool is_reentrant() const { return threading_ == Threading::posix; }

  /// While one lives, OpenBLAS works on its caller's thread alone. Unless the library is reentrant,
  /// only the thread that made the turn may call it. The host's settings come back afterwards.
  class Turn {
   public:
    explicit Turn(const OpenBlas& blas);
    ~Turn();

   private:
    const OpenBlas& blas_;
    std::unique_lock<std::mutex> lock_;
    int hosts_openmp_threads_ = 0;
  };

  Gemm<float> sgemm = nullptr;
  Gemm<double> dgemm = nullptr;

 private:
  enum class Threading : std::uint8_t { none, posix, openmp };

  bool open();
  void set_threads(int count) const;

  Threading threading_ = Threading::none;
  int (*get_num_threads_)() = nullptr;
  void (*set_num_threads_)(int) = nullptr;
  int* thread_count_ = nullptr;  ///< what those two read and write, if it is exported
  int (*omp_get_max_threads_)() = nullptr;
  void (*omp_set_num_threads_)(int) = nullptr;
};

}  // namespace weft::runtime
