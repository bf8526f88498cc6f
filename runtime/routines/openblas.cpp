#include "runtime/routines/openblas.hpp"

#include <dlfcn.h>
#include <sched.h>

#include <array>
#include <string>

#include "runtime/system/cpu.hpp"

namespace weft::runtime {
namespace {

constexpr const char* file = "libopenblas.so.0";

constinit std::mutex turn_mutex;
constinit int turns = 0, hosts_threads = 1;

template <class T>
bool find(T*& address, void* library, const std::string& symbol) {
  address = reinterpret_cast<T*>(dlsym(library, symbol.c_str()));
  return address != nullptr;
}

/// As they start, OpenBLAS and OpenMP may pin the thread that loads them to one core, and a library
/// that was linked with -ffast-math turns on flush-to-zero.
void* load() {
  const FloatMode mode;
  std::array<cpu_set_t, 8> before{}, after{};
  sched_getaffinity(0, sizeof before, before.data());
  void* const library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
  sched_getaffinity(0, sizeof after, after.data());
  if (!CPU_EQUAL_S(sizeof before, before.data(), after.data())) {
    sched_setaffinity(0, sizeof before, before.data());
  }
  return library;
}

}  // namespace

const OpenBlas* OpenBlas::get() {
  static OpenBlas blas;
  static const bool is_open = blas.open();
  return is_open ? &blas : nullptr;
}

bool OpenBlas::open() {
  void* const hosts = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
  void* const library = hosts != nullptr ? hosts : load();
  if (library == nullptr) return false;

  const std::string suffix = dlsym(library, "cblas_sgemm") != nullptr ? "" : "64_";
  int (*get_parallel)() = nullptr;
  if (!find(sgemm, library, "cblas_sgemm" + suffix) ||
      !find(dgemm, library, "cblas_dgemm" + suffix) ||
      !find(get_num_threads_, library, "openblas_get_num_threads" + suffix) ||
      !find(set_num_threads_, library, "openblas_set_num_threads" + suffix) ||
      !find(get_parallel, library, "openblas_get_parallel" + suffix)) {
    return false;
  }
  find(thread_count_, library, "blas_cpu_number");
  threading_ = static_cast<Threading>(get_parallel());

  if (threading_ == Threading::openmp) {
    // In the order in which the loader binds OpenBLAS's own calls.
    for (void* const scope : {dlopen(nullptr, RTLD_LAZY), library}) {
      if (find(omp_get_max_threads_, scope, "omp_get_max_threads") &&
          find(omp_set_num_threads_, scope, "omp_set_num_threads")) {
        return true;
      }
    }
    return false;
  }
  // It starts a thread for each core as it loads, which nothing here would use. It starts them
  // again if the host comes to need them, as it does after a fork.
  int (*stop_threads)() = nullptr;
  if (hosts == nullptr && find(stop_threads, library, "blas_thread_shutdown_")) stop_threads();
  return true;
}

// The function does more than set the count: it starts threads, and in the OpenMP build it moves
// buffers, and may keep the library from ever following OpenMP's setting again.
void OpenBlas::set_threads(int count) const {
  if (thread_count_ != nullptr) {
    *thread_count_ = count;
  } else {
    set_num_threads_(count);
  }
}

// The OpenMP build also goes by OpenMP's setting, of which each thread has its own.
OpenBlas::Turn::Turn(const OpenBlas& blas) : blas_(blas), lock_(turn_mutex) {
  if (blas.threading_ == Threading::openmp) {
    hosts_openmp_threads_ = blas.omp_get_max_threads_();
    blas.omp_set_num_threads_(1);
  }
  if (turns++ == 0 && (hosts_threads = blas.get_num_threads_()) != 1) blas.set_threads(1);
  if (blas.is_reentrant()) lock_.unlock();
}

OpenBlas::Turn::~Turn() {
  if (!lock_) lock_.lock();
  // Any count but 1 is one that the host has set meanwhile.
  if (--turns == 0 && hosts_threads != 1 && blas_.get_num_threads_() == 1) {
    blas_.set_threads(hosts_threads);
  }
  if (blas_.threading_ == Threading::openmp) blas_.omp_set_num_threads_(hosts_openmp_threads_);
}

}  // namespace weft::runtime
