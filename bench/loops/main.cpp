// Runs one whole program in Weft. catalog.py has the sizes.
//
// Usage: weft_bench_loops PROGRAM plain|stepwise|staged N STEPS
// Prints the seconds, a check value, the plans made and the kernels compiled or loaded.
// `stepwise` evaluates the state after each step. `staged` has staged loops. It runs twice, and
// prints the seconds of the second run, with those of the first at the end.
#include <array>
#include <chrono>
#include <string>

#include "programs.hpp"

namespace loops {
namespace {

std::chrono::steady_clock::time_point started;

void run(const std::string& name, const std::string& form, int n, int steps) {
  if (form != "plain" && form != "stepwise" && form != "staged")
    throw ValueError("give plain, stepwise or staged");
  stepwise = form == "stepwise";
  Programs programs;
  for (const auto family : form == "staged" ? std::array{staged::stencils, staged::sweeps,
                                                         staged::triangular, staged::iterations}
                                            : std::array{stencils, sweeps, triangular, iterations})
    programs.merge(family());
  if (!programs.contains(name)) throw ValueError("no program is called " + name);

  Array result;
  const auto seconds = [&] {
    result = {};
    result = programs.at(name)(n, steps).eval();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
  };
  const double first = seconds();
  const Stats counts = stats();
  const double last = form == "staged" ? seconds() : first;
  const Array check = (result * (data(result.shape(), 7) - 0.5)).sum();
  fmt::print("{} {} {} {} {}\n", last, check.item<double>(), counts.plans_made,
             counts.kernels_compiled + counts.kernels_loaded, first);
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
  if (argc != 5) throw weft::ValueError("give PROGRAM plain|stepwise|staged N STEPS");
  loops::run(argv[1], argv[2], std::stoi(argv[3]), std::stoi(argv[4]));
} catch (const std::exception& error) {
  fmt::print(stderr, "weft_bench_loops: {}\n", error.what());
  return 1;
}
