// Ranks the nodes of a directed graph, and prints the top ten.
//
//     pagerank             a made-up graph of four million edges
//     pagerank GRAPH.npz   its `edges` member, of shape (2, E): sources, then targets
#include <chrono>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include <weft/weft.hpp>

namespace wf = weft;

struct Ranking {
  wf::Array scores;
  int iterations;
};

Ranking pagerank(const wf::Array& edges, double damping = 0.85, double tolerance = 1e-10) {
  const auto nodes = (edges.max().astype(wf::int64) + 1).item<std::int64_t>();
  const wf::Array source = edges[0];
  const wf::Array target = edges[1];
  const wf::Array zeros = wf::zeros({nodes}, wf::float64);
  const wf::Array degree = zeros.index_add(0, source, 1).eval();

  wf::Array rank = (zeros + 1) / nodes;
  for (int iteration = 1;; ++iteration) {
    // The gather fuses into the scatter: nothing as long as the edge list is ever stored.
    const wf::Array share = (rank / degree).eval();
    const wf::Array received = zeros.index_add(0, target, share[source]);
    // A node with no out-edges spreads its rank evenly.
    const wf::Array stranded = wf::where(degree == 0, rank, 0).sum();
    const wf::Array next = damping * (received + stranded / nodes) + (1 - damping) / nodes;
    const wf::Array change = (next - rank).abs().sum();
    wf::eval(next, change);

    rank = next;
    if (change.item<double>() < tolerance) return {rank, iteration};
  }
}

wf::Array load_edges(const std::string& path) {
  const auto members = wf::load_npz(path);
  if (!members.contains("edges") && !members.unsupported.contains("edges")) {
    throw std::runtime_error(path + " has no member named edges");
  }
  const wf::Array& edges = members.at("edges");
  if (edges.ndim() != 2 || edges.shape(0) != 2 || edges.size() == 0) {
    throw std::runtime_error(
        fmt::format("{}: edges has shape {}, not (2, E) with E > 0", path, edges.shape()));
  }
  if (edges.min().item<double>() < 0) throw std::runtime_error(path + " names a negative node");
  return edges;
}

// Sources are spread evenly, and targets crowd towards the low nodes.
wf::Array make_edges(int nodes, int count) {
  std::mt19937 generator;
  std::vector<std::uint32_t> bits(2L * count);
  for (std::uint32_t& word : bits) word = generator();
  const wf::Array uniform = wf::borrow(bits, {2, count}).to(wf::default_device()) / 0x1p32;
  return (wf::stack({uniform[0], uniform[1].square()}) * nodes).astype(wf::int32).eval();
}

int main(int argc, char** argv) try {
  if (argc > 2) throw std::runtime_error("usage: pagerank [GRAPH.npz]");
  const wf::Array edges = argc == 2 ? load_edges(argv[1]) : make_edges(500'000, 4'000'000);

  wf::reset_stats();
  const auto start = std::chrono::steady_clock::now();
  const auto [scores, iterations] = pagerank(edges);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  const wf::Stats stats = wf::stats();

  for (const auto node : (-scores).argsort()[wf::slice(0, 10)].to_vector<std::int64_t>()) {
    fmt::print("{} {:.10f}\n", node, scores[node].item<double>());
  }
  fmt::print("\nranked {} nodes and {} edges in {} iterations and {:.1f} ms\n", scores.size(),
             edges.shape(1), iterations, time.count());
  fmt::print("kernels: {} run, {} compiled, {} loaded from the cache\n", stats.kernels_run,
             stats.kernels_compiled, stats.kernels_loaded);
} catch (const std::exception& error) {
  fmt::print(stderr, "pagerank: {}\n", error.what());
  return 1;
}
