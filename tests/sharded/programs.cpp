// Whole programs, against one process with plain arrays.
#include "examples/mpi/programs.hpp"

#include "tests/sharded/ranks.hpp"

namespace weft::test {
namespace {

/// The most memory that `work` takes on this rank, beyond what was live.
int64_t peak_of(const auto& work) {
  reset_stats();
  const int64_t before = stats().bytes_live;
  work();
  return stats().bytes_peak - before;
}

/// A formula, with targets that crowd towards the low nodes. Every tenth node has no out-edges.
std::pair<Array, Array> edges_of(int64_t nodes) {
  const Array k = arange(8 * nodes), source = k * 7919 % nodes;
  return {source - (source % 10 == 9), square(k * 104'729 % 999'983) / (1e12 / nodes)};
}

}  // namespace

TEST_CASE("programs: a heat equation has the bits of one process, in a share of its memory") {
  const Array start = outer(sin(arange(601.0)), cos(arange(300.0)));
  Sharded u;
  const int64_t peak = peak_of([&] { u = eval(programs::heat(split(start), 30)); });
  CHECK(peak < 3.1 * start.size() * sizeof(double) / ranks());
  Array expected = start;
  for (int step = 0; step < 30; ++step)
    expected = programs::diffuse(pad(expected, {{1, 1}, {0, 0}})).eval();
  CHECK(same(u, expected));
}

TEST_CASE("programs: PageRank matches one process, in a share of the memory") {
  constexpr int64_t nodes = 50'000;
  const auto [source, spot] = edges_of(nodes);
  const Array target = spot.astype(int64);
  Sharded scores;
  const int64_t peak = peak_of(
      [&] { scores = programs::pagerank(MPI_COMM_WORLD, split(source), split(target), nodes); });
  CHECK(peak < 42 * source.size() / ranks());

  const Array none = zeros({nodes}, float64), degree = none.at(source).add(1).eval();
  Array expected = (none + 1) / nodes;
  for (int step = 0; step < 200; ++step) {
    const Array received = none.at(target).add((expected / degree)[source]);
    const Array stranded = where(degree == 0, expected, 0).sum();
    expected = (0.85 * (received + stranded / nodes) + 0.15 / nodes).eval();
  }
  CHECK(abs(all_gather(scores) - expected).sum().item<double>() < 1e-9);
}

}  // namespace weft::test
