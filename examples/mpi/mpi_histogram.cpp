// A histogram and a running sum of samples that are spread over the ranks of an MPI job.
//
//     mpirun -n 4 mpi_histogram
//
// Each rank fuses the work on its share, and MPI joins the results. The ranks share one kernel
// cache, so one of them compiles each kernel and the others load it.
#include <mpi.h>

#include <array>
#include <cstdint>
#include <vector>

#include <weft/weft.hpp>

namespace wf = weft;

namespace {

constexpr std::int64_t share = 1'000'000, bins = 10;

/// Serves for a number and for an array, so that the result can be checked by a plain loop.
auto sample(const auto& position) { return position * position % 1009; }

struct Results {
  std::array<std::int64_t, bins> histogram{};
  std::vector<std::int64_t> running_sum = std::vector<std::int64_t>(share);  ///< this rank's part

  bool operator==(const Results&) const = default;
};

Results compute(int rank) {
  const wf::Array samples = sample(wf::arange(share) + rank * share);
  Results results;

  wf::zeros({bins}, wf::int64).at(samples % bins).add(1).copy_to(results.histogram);
  MPI_Allreduce(MPI_IN_PLACE, results.histogram.data(), bins, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);

  const auto total = samples.sum().item<std::int64_t>();
  std::int64_t before = 0;
  MPI_Exscan(&total, &before, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  (samples.cumsum() + (rank == 0 ? 0 : before)).copy_to(results.running_sum);
  return results;
}

Results by_plain_loop(int rank, int ranks) {
  Results results;
  std::int64_t sum = 0;
  for (std::int64_t k = 0; k < ranks * share; ++k) {
    ++results.histogram[sample(k) % bins];
    sum += sample(k);
    if (k / share == rank) results.running_sum[k % share] = sum;
  }
  return results;
}

}  // namespace

int main(int count, char** arguments) {
  int threading = 0, rank = 0, ranks = 0;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &threading);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  wf::set_threads(1);  // the ranks already fill the cores

  const Results results = compute(rank);
  std::array<std::int64_t, 3> totals{results == by_plain_loop(rank, ranks) ? 0 : 1,
                                     wf::stats().kernels_compiled, wf::stats().kernels_loaded};
  MPI_Allreduce(MPI_IN_PLACE, totals.data(), totals.size(), MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  const auto [wrong, compiled, loaded] = totals;
  if (rank == ranks - 1) {
    fmt::print("histogram {}\nsum {}\n", wf::borrow(results.histogram), results.running_sum.back());
    fmt::print("{} ranks compiled {} kernels and loaded {}; {} went wrong\n", ranks, compiled,
               loaded, wrong);
  }
  MPI_Finalize();
  return wrong == 0 ? 0 : 1;
}
