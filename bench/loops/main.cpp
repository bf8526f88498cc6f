// Runs one whole program in Weft. catalog.py has the sizes.
//
// Usage: weft_bench_loops PROGRAM plain|stepwise N STEPS
// Prints the seconds, a check value, the plans made and the kernels compiled or loaded.
// `stepwise` evaluates the state after each step.
#include <chrono>
#include <string>

#include "programs.hpp"

namespace loops {
namespace {

std::chrono::steady_clock::time_point started;

void run(const std::string& name, const std::string& form, int n, int steps) {
  Programs programs;
  for (const auto family : {stencils, sweeps, triangular, iterations}) programs.merge(family());
  if (!programs.contains(name)) throw ValueError("no program is called " + name);
  if (form != "plain" && form != "stepwise") throw ValueError("give plain or stepwise");
  stepwise = form == "stepwise";

  const Array result = programs.at(name)(n, steps).eval();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - started;
  const Stats counts = stats();
  const Array check = (result * (data(result.shape(), 7) - 0.5)).sum();
  fmt::print("{} {} {} {}\n", time.count(), check.item<double>(), counts.plans_made,
             counts.kernels_compiled + counts.kernels_loaded);
}

}  // namespace

Array data(const Shape& shape, int seed) {
  const Array i = arange(zeros(shape, float64).size()) + 1000 * seed;
  const Array whole = i * i * (7919 + seed) % 999'983 + 125'000;
  return (whole.astype(float64) / 1'250'000).reshape(shape).eval();
}

Array dominant(int n) {
  const Array a = data({n, n});
  return (a + a.transpose() + n * eye(n, float64)).eval();
}

void start() {
  reset_stats();
  started = std::chrono::steady_clock::now();
}

}  // namespace loops

int main(int argc, char** argv) try {
  if (argc != 5) throw weft::ValueError("give PROGRAM plain|stepwise N STEPS");
  loops::run(argv[1], argv[2], std::stoi(argv[3]), std::stoi(argv[4]));
} catch (const std::exception& error) {
  fmt::print(stderr, "weft_bench_loops: {}\n", error.what());
  return 1;
}
