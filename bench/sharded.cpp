// Times a step of the heat equation, in milliseconds, and gives the most memory that a rank took.
// With one rank it uses plain arrays, and WEFT_THREADS threads.
//
//     WEFT_THREADS=1 mpirun -n 2 weft_bench_sharded [SIDE]
#include <algorithm>
#include <string>
#include <vector>

#include "examples/mpi/programs.hpp"

namespace wf = weft;

int main(int count, char** arguments) try {
  constexpr int steps = 20, rounds = 15;
  int threading = 0, rank = 0, ranks = 0;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &threading);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int side = count > 1 ? std::stoi(arguments[1]) : 4000;
  const wf::Array line = wf::linspace(0, 1, side, wf::float64);
  programs::Sharded u = wf::sharded::shard(MPI_COMM_WORLD, wf::outer(line, line));

  std::vector<double> times;
  for (int round = 0; round < rounds; ++round) {
    const double start = MPI_Wtime();
    if (ranks > 1) u = eval(programs::heat(std::move(u), steps));
    for (int step = 0; ranks == 1 && step < steps; ++step)
      u.local = programs::diffuse(wf::pad(u.local, {{1, 1}, {0, 0}})).eval();
    times.push_back((MPI_Wtime() - start) * 1e3 / steps);
  }
  std::ranges::sort(times);
  const wf::Array peak =
      max(wf::sharded::from_local(MPI_COMM_WORLD, wf::array({wf::stats().bytes_peak})));
  if (rank == 0) fmt::print("{:.3f} ms, {:.1f} MB\n", times[rounds / 2], peak.item<double>() / 1e6);
  MPI_Finalize();
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
