// Trains Kipf and Welling's two-layer graph convolutional network to label the nodes of a graph.
//
//     gcn             a made-up graph with planted communities
//     gcn GRAPH.npz   its members: edges (2, E), features (N, F), labels (N), and the node numbers
//                     train and test
#include <chrono>
#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

#include <weft/weft.hpp>

namespace wf = weft;
using wf::Array, wf::Arrays, wf::float32, wf::newaxis, wf::slice;
using Members = wf::Npz;

constexpr int hidden = 16, steps = 200, seeds = 5;

struct Graph {
  explicit Graph(const Members& data) {
    for (const char* name : {"edges", "features", "labels", "train", "test"}) {
      if (data.contains(name) || data.unsupported.contains(name)) continue;
      throw std::runtime_error(fmt::format("no member named {}", name));
    }
    labels = data.at("labels"), train = data.at("train"), test = data.at("test");
    const Array words = data.at("features").astype(float32);
    features = words / wf::maximum(words.sum(1, wf::keepdims), 1);
    const Array self = wf::arange(features.shape(0), wf::int32);
    source = wf::concatenate({data.at("edges")[0], self});
    target = wf::concatenate({data.at("edges")[1], self});
    const Array degree = wf::zeros(self.shape(), float32).index_add(0, target, 1);
    weight = wf::rsqrt(degree[source] * degree[target])(slice(), newaxis);
    wf::eval(features, source, target, weight);
  }

  Array convolve(const Array& x, const Array& w) const {
    const Array h = x.matmul(w);
    return wf::zeros_like(h).index_add(0, target, h[source] * weight);
  }

  // With keys, half of each layer's inputs drop out.
  Array scores(const Arrays& w, const Arrays& keys = {}) const {
    const auto drop = [&](const Array& x, int layer) {
      return keys.empty() ? x
                          : wf::where(wf::random::bernoulli(keys[layer], 0.5, x.shape()), 2 * x, 0);
    };
    return convolve(drop(wf::maximum(convolve(drop(features, 0), w[0]), 0), 1), w[1]);
  }

  Array loss(const Arrays& w, const Array& key) const {
    const Array z = scores(w, wf::random::split(key))[train];
    const Array right = z(wf::arange(train.size()), labels[train]);
    return (wf::logsumexp(z, 1) - right).mean() + 5e-4 / 2 * w[0].square().sum();
  }

  Array features, labels, train, test, source, target, weight;
};

// Most edges stay inside a class, and each class favours some words.
Members planted_partition(int nodes = 1200, int classes = 6, int words = 300, int edges = 3000) {
  const Arrays keys = wf::random::split(wf::random::key(1), 5);
  const auto draw = [&](int k, int end) {
    return wf::random::integers(keys[k], 0, end, edges, wf::int32);
  };
  const Array node = wf::arange(nodes, wf::int32), labels = node % classes;
  const Array from = draw(0, nodes), friendly = draw(1, nodes / classes) * classes + from % classes;
  const Array to = wf::where(wf::random::bernoulli(keys[2], 0.75, edges), friendly, draw(3, nodes));
  const Array favoured = labels(slice(), newaxis) == wf::arange(words) % classes;
  return {
      {"edges", wf::concatenate({wf::stack({from, to}), wf::stack({to, from})}, 1)},
      {"features", wf::random::bernoulli(keys[4], wf::where(favoured, 0.08, 0.03), {nodes, words})},
      {"labels", labels},
      {"train", node[slice(0, 20 * classes)]},
      {"test", node[slice(20 * classes, {})]}};
}

Array glorot(const Array& key, std::int64_t in, std::int64_t out) {
  return (2 * wf::random::uniform(key, {in, out}, float32) - 1) * std::sqrt(6.0 / (in + out));
}

int main(int argc, char** argv) try {
  if (argc > 2) throw std::runtime_error("usage: gcn [GRAPH.npz]");
  const Graph graph(argc == 2 ? wf::load_npz(argv[1]) : planted_partition());
  const int classes = graph.labels.max().item<int>() + 1;

  const auto adam = wf::compile(
      [&](Arrays w, Arrays m, Arrays v, const Array& key, wf::Operand t, wf::Operand rate) {
        const auto [loss, g] = wf::value_and_grad(
            [&](const Arrays& at) { return graph.loss(at, wf::random::fold_in(key, t)); })(w);
        for (std::size_t k = 0; k < w.size(); ++k) {
          m[k] = 0.9 * m[k] + 0.1 * g[k];
          v[k] = 0.999 * v[k] + 0.001 * g[k] * g[k];
          w[k] -= rate * m[k] / (v[k].sqrt() + 1e-8);
        }
        return std::tuple(loss, w, m, v);
      });

  double accuracy = 0;
  std::vector<double> times;
  std::int64_t late_kernels = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    const Arrays keys = wf::random::split(wf::random::key(seed), 3);
    Arrays w{glorot(keys[0], graph.features.shape(1), hidden), glorot(keys[1], hidden, classes)};
    const auto zeros = [&] { return Arrays{wf::zeros_like(w[0]), wf::zeros_like(w[1])}; };
    Arrays m = zeros(), v = zeros();
    Array loss;
    for (int t = 1; t <= steps; ++t) {
      const double rate = 0.01 * std::sqrt(1 - std::pow(0.999, t)) / (1 - std::pow(0.9, t));
      wf::reset_stats();
      const auto start = std::chrono::steady_clock::now();
      std::tie(loss, w, m, v) = adam(w, m, v, keys[2], t, rate);
      times.push_back((std::chrono::steady_clock::now() - start) /
                      std::chrono::duration<double, std::milli>(1));
      if (times.size() > 1)
        late_kernels += wf::stats().kernels_compiled + wf::stats().kernels_loaded;
      if (t % 50 == 0) fmt::print("seed {} step {:3} loss {:.3f}\n", seed, t, loss.item<double>());
    }
    const Array right = graph.scores(w).argmax(1)[graph.test] == graph.labels[graph.test];
    const auto share = right.mean().item<double>();
    fmt::print("seed {} labels {:.1f}% of the test nodes rightly\n", seed, 100 * share);
    accuracy += share / seeds;
  }
  fmt::print("the first step took {:.0f} ms, and later ones needed {} new kernels\n", times[0],
             late_kernels);
  fmt::print("test accuracy {:.3f} step_ms {:.1f}\n", accuracy,
             wf::array(times).sort()[times.size() / 2].item<double>());
} catch (const std::exception& error) {
  fmt::print(stderr, "gcn: {}\n", error.what());
  return 1;
}
