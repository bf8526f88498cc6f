// Runs one whole program as a loop written by hand.
//
// Usage: weft_bench_loops_by_hand PROGRAM plain|stepwise N STEPS
// Prints the seconds and a check value. The two forms are the same here.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <stdexcept>

#include "programs.hpp"

namespace by_hand {
namespace {

std::chrono::steady_clock::time_point started;

double noise(std::int64_t position, int seed) {
  const std::int64_t i = position + 1000L * seed;
  // -ffast-math multiplies by the reciprocal, and extended precision makes up for that.
  return static_cast<double>((i * i * (7919 + seed) % 999'983 + 125'000) / 1'250'000.0L);
}

void run(const std::string& name, int n, int steps) {
  Programs programs;
  for (const auto family : {stencils, sweeps, triangular, iterations}) programs.merge(family());
  if (!programs.contains(name)) throw std::invalid_argument("no program is called " + name);

  programs.at(name)(n, steps);  // which starts the threads
  const Grid result = programs.at(name)(n, steps);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - started;
  double check = 0;
  std::int64_t position = 0;
  for (const double value : result.values) check += value * (noise(position++, 7) - 0.5);
  std::printf("%.9f %.17g\n", time.count(), check);
}

}  // namespace

Grid data(int rows, int columns, int seed) {
  Grid x(rows, columns);
  std::int64_t position = 0;
  for (double& value : x.values) value = noise(position++, seed);
  return x;
}

Grid dominant(int n) {
  Grid a = data(n, n);
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < i; ++j) a[i][j] = a[j][i] = a[i][j] + a[j][i];
    a[i][i] = 2 * a[i][i] + n;
  }
  return a;
}

void start() { started = std::chrono::steady_clock::now(); }

}  // namespace by_hand

int main(int argc, char** argv) try {
  if (argc != 5) throw std::invalid_argument("give PROGRAM plain|stepwise N STEPS");
  by_hand::run(argv[1], std::stoi(argv[3]), std::stoi(argv[4]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "weft_bench_loops_by_hand: %s\n", error.what());
  return 1;
}
