#include "runtime/routines/openblas.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

namespace weft::runtime {
namespace {

constexpr const char* file = "libopenblas.so.0";

constinit std::mutex turn_mutex;
constinit int turns = 0, hosts_threads = 1;

}  // namespace

const OpenBlas* OpenBlas::get() {
  static const OpenBlas& blas = *new OpenBlas(dlopen(file, RTLD_LAZY | RTLD_NOLOAD));
  return blas.missing.empty() ? &blas : nullptr;
}

OpenBlas::OpenBlas(void* hosts) : Library(hosts != nullptr ? hosts : open_library(file)) {
  if (!missing.empty()) return;
  threading_ = static_cast<Threading>(get_parallel_());
  const char* (*get_config)() = Symbol(handle, "openblas_get_config" + suffix);
  has_wide_integers = !suffix.empty() || (get_config != nullptr &&
                                          std::strstr(get_config(), "USE64BITINT") != nullptr);
  if (threading_ == Threading::openmp) {
    // In the order in which the loader binds OpenBLAS's own calls.
    void* const program = dlopen(nullptr, RTLD_LAZY);
    const bool is_global = Symbol(program, "omp_set_num_threads").address != nullptr;
    omp_get_max_threads_ =
        is_global ? Symbol(program, "omp_get_max_threads") : find("omp_get_max_threads");
    omp_set_num_threads_ =
        is_global ? Symbol(program, "omp_set_num_threads") : find("omp_set_num_threads");
    return;
  }
  // It starts a thread for each core as it loads, which few calls here use. It starts them
  // again when it needs them, as it does after a fork.
  int (*stop_threads)() = Symbol(handle, "blas_thread_shutdown_");
  if (hosts == nullptr && stop_threads != nullptr) stop_threads();
}

// Pages that are only read take no memory.
void OpenBlas::map_buffers(int callers) const {
  if (callers <= mapped_ || take_buffer_ == nullptr || return_buffer_ == nullptr) return;
  mapped_ = callers;
  constexpr int populate_read = 22;  // MADV_POPULATE_READ, which older headers lack
  std::array<void*, most_callers> buffers{};
  for (void*& buffer : std::span(buffers).first(callers))
    madvise(buffer = take_buffer_(0), 2 << 20, populate_read);
  for (void* buffer : std::span(buffers).first(callers)) return_buffer_(buffer);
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
OpenBlas::Turn::Turn(const OpenBlas& blas, int threads) : blas_(blas), lock_(turn_mutex) {
  if (blas.threading_ == Threading::openmp) {
    hosts_openmp_threads_ = blas.omp_get_max_threads_();
    blas.omp_set_num_threads_(1);
  }
  if (turns++ == 0 && (hosts_threads = blas.get_num_threads_()) != 1) {
    if (blas.is_reentrant()) threads_ = std::min(threads, hosts_threads);
    blas.set_threads(threads_);
  }
  if (blas.is_reentrant() && threads_ == 1) lock_.unlock();
}

OpenBlas::Turn::~Turn() {
  if (!lock_) lock_.lock();
  // Any other count is one that the host has set meanwhile.
  if (--turns == 0 && hosts_threads != 1 && blas_.get_num_threads_() == threads_) {
    blas_.set_threads(hosts_threads);
  }
  if (blas_.threading_ == Threading::openmp) blas_.omp_set_num_threads_(hosts_openmp_threads_);
}

}  // namespace weft::runtime
