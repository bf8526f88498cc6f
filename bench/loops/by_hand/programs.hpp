// The whole programs as loops written by hand. Each computes what its namesake in NumPy does.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace by_hand {

/// Doubles in row-major order, at first zeros. A vector is one row.
struct Grid {
  Grid(int rows, int columns) : width(columns), values(width * rows) {}

  double* operator[](int row) { return values.data() + row * width; }
  const double* operator[](int row) const { return values.data() + row * width; }

  std::ptrdiff_t width;
  std::vector<double> values;
};

/// A program makes its inputs, calls `start`, and gives its result.
using Programs = std::map<std::string, Grid (*)(int n, int steps)>;

Programs stencils();
Programs sweeps();
Programs triangular();
Programs iterations();

/// Noise between 0.1 and 0.9, as in inputs.py.
Grid data(int rows, int columns, int seed = 1);

/// A symmetric, positive definite matrix.
Grid dominant(int n);

/// Starts the clock.
void start();

/// Calls `body` on a range. OpenMP's own `if` costs a microsecond even where it is false.
template <class Body>
void each(int first, int last, bool threaded, Body body) {
  if (threaded) {
#pragma omp parallel for
    for (int i = first; i < last; ++i) body(i);
  } else {
    for (int i = first; i < last; ++i) body(i);
  }
}

inline double dot(const double* a, const double* b, int count) {
  double total = 0;
#pragma GCC unroll 4
  for (int k = 0; k < count; ++k) total += a[k] * b[k];
  return total;
}

inline void add_multiple(double* __restrict out, double factor, const double* x, int count) {
  for (int k = 0; k < count; ++k) out[k] += factor * x[k];
}

}  // namespace by_hand
