// Stands in for the builds of OpenBLAS that cannot be installed side by side, and for OpenMP. It
// is compiled for one INTEGER and one SUFFIX, and MOCK_PARALLEL says how it is threaded.
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <string>

#define JOIN(name, suffix) name##suffix
#define WITH(name, suffix) JOIN(name, suffix)
#define NAMED(name) WITH(name, SUFFIX)

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
// With a suffix, this is like a library that does not export it.
int NAMED(blas_cpu_number) = 6;
}

namespace {

int& threads = NAMED(blas_cpu_number);
thread_local int openmp_threads = 6;
std::atomic<int> most_threads = 0;

int parallel() { return std::stoi(std::getenv("MOCK_PARALLEL")); }
bool uses_openmp() { return parallel() == 2; }

/// As OpenMP does under OMP_PROC_BIND.
[[gnu::constructor]] void pin_thread() {
  cpu_set_t core{};
  CPU_SET(sched_getcpu(), &core);
  sched_setaffinity(0, sizeof core, &core);
}

template <class T>
void gemm(int a_form, int b_form, INTEGER m, INTEGER n, INTEGER k, const T* a, INTEGER a_lead,
          const T* b, INTEGER b_lead, T* c, INTEGER c_lead) {
  if (uses_openmp() && openmp_threads > 1) threads = openmp_threads;
  most_threads = std::max(most_threads.load(), uses_openmp() ? openmp_threads : threads);
  constexpr int transposed = 112;
  for (INTEGER i = 0; i < m; ++i) {
    for (INTEGER j = 0; j < n; ++j) {
      T& sum = c[i * c_lead + j] = 0;
      for (INTEGER t = 0; t < k; ++t) {
        sum += a[a_form == transposed ? t * a_lead + i : i * a_lead + t] *
               b[b_form == transposed ? j * b_lead + t : t * b_lead + j];
      }
    }
  }
}

}  // namespace

extern "C" {

/// The most threads that a product would have used, or 0 if there has been none.
int mock_most_threads() { return most_threads; }

int omp_get_max_threads() { return openmp_threads; }
void omp_set_num_threads(int count) { openmp_threads = count; }

int NAMED(openblas_get_parallel)() { return parallel(); }
int NAMED(openblas_get_num_threads)() { return threads; }
void NAMED(openblas_set_num_threads)(int count) {
  threads = count;
  if (uses_openmp()) openmp_threads = count;
}

void NAMED(cblas_sgemm)(int, int a_form, int b_form, INTEGER m, INTEGER n, INTEGER k, float,
                        const float* a, INTEGER a_lead, const float* b, INTEGER b_lead, float,
                        float* c, INTEGER c_lead) {
  gemm(a_form, b_form, m, n, k, a, a_lead, b, b_lead, c, c_lead);
}
void NAMED(cblas_dgemm)(int, int a_form, int b_form, INTEGER m, INTEGER n, INTEGER k, double,
                        const double* a, INTEGER a_lead, const double* b, INTEGER b_lead, double,
                        double* c, INTEGER c_lead) {
  gemm(a_form, b_form, m, n, k, a, a_lead, b, b_lead, c, c_lead);
}
}
// NOLINTEND(readability-identifier-naming)
