// Usage: weft_bench_eigen [WORKLOAD]    Prints a blank line for one that Eigen cannot express.
//
// Eigen at its best: outputs are allocated beforehand, and OpenMP shares rows between two threads.
#define EIGEN_USE_THREADS
#include <algorithm>
#include <cstdio>
#include <numbers>

#include <Eigen/Core>
#include <unsupported/Eigen/CXX11/Tensor>

#include "bench/by_hand/by_hand.hpp"

namespace {

using by_hand::Arena, by_hand::Call, by_hand::large, by_hand::mega;
using Row = Eigen::Array<float, 1, Eigen::Dynamic>;
using Rows = Eigen::Map<Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;
using Tensor = Eigen::TensorMap<Eigen::Tensor<float, 2, Eigen::RowMajor>>;

constexpr long side = 4096;

Rows uniform(Arena& arena, long rows, long columns, float scale = 1, float low = 0) {
  return {arena.uniform(rows * columns, scale, low), rows, columns};
}

/// The call that runs `compute(row of the output, its number)` for each row.
template <class Compute>
Call for_rows(Arena& arena, long rows, long columns, Compute compute) {
  return [=, out = arena.zeros(rows * columns)] {
#pragma omp parallel for num_threads(2)
    for (long r = 0; r < rows; ++r) compute(Eigen::Map<Row>(out + r * columns, columns), r);
  };
}

Call axpby(Arena& arena) {
  const Rows x = uniform(arena, side, side), y = uniform(arena, side, side);
  return for_rows(arena, side, side,
                  [=](auto out, long r) { out = 2.5f * x.row(r) + 0.5f * y.row(r) + 1; });
}

Call black_scholes(Arena& arena) {
  const Rows spot = uniform(arena, side, 1024, 50, 50), strike = uniform(arena, side, 1024, 50, 50);
  const Rows years = uniform(arena, side, 1024, 1, 0.25f);
  return for_rows(arena, side, 1024, [=](auto out, long r) {
    const auto cdf = [](const auto& d) {
      return 0.5f + 0.5f * (d * (1 / std::numbers::sqrt2_v<float>)).erf();
    };
    const Row deviation = 0.3f * years.row(r).sqrt();
    const Row d1 = ((spot.row(r) / strike.row(r)).log() + 0.095f * years.row(r)) / deviation;
    out =
        spot.row(r) * cdf(d1) - strike.row(r) * (-0.05f * years.row(r)).exp() * cdf(d1 - deviation);
  });
}

Call softmax(Arena& arena) {
  const Rows x = uniform(arena, side, 1024);
  return for_rows(arena, side, 1024, [=](auto out, long r) {
    out = (x.row(r) - x.row(r).maxCoeff()).exp();
    out /= out.sum();
  });
}

Call layer_norm(Arena& arena) {
  const Rows x = uniform(arena, side, 1024), gain = uniform(arena, 1, 1024),
             bias = uniform(arena, 1, 1024);
  return for_rows(arena, side, 1024, [=](auto out, long r) {
    out = x.row(r) - x.row(r).mean();
    out = out / std::sqrt(out.square().mean() + 1e-5f) * gain.row(0) + bias.row(0);
  });
}

Call column_norms(Arena& arena) {
  const Rows x = uniform(arena, side, side);
  return for_rows(arena, 2, side / 2, [=](auto out, long half) {
    out.setZero();
    for (long r = 0; r < side; ++r) out += x.row(r).segment(half * side / 2, side / 2).square();
    out = out.sqrt();
  });
}

Call pairwise(Arena& arena) {
  const Rows x = uniform(arena, 1, 2 * side), mass = uniform(arena, 1, 2 * side);
  return for_rows(arena, 2 * side, 1, [=](auto out, long r) {
    const auto d = x.row(0) - x(0, r);
    out(0) = (mass.row(0) * d / (d * d + 0.01f).sqrt()).sum();
  });
}

Call stencil(Arena& arena) {
  const Rows x = uniform(arena, side, side);
  return for_rows(arena, side - 2, side - 2, [=](auto out, long r) {
    const auto at = [&](long row, long first) { return x.row(row).segment(first, side - 2); };
    out = 0.25f * (at(r, 1) + at(r + 2, 1) + at(r + 1, 0) + at(r + 1, 2));
  });
}

Eigen::ThreadPoolDevice two_threads() {
  static Eigen::ThreadPool pool(2);
  return {&pool, 2};
}

Call cumsum_flat(Arena& arena) {
  const Tensor x(arena.uniform(large), 1, large), y(arena.uniform(large), 1, large);
  return [=, out = Tensor(arena.zeros(large), 1, large)]() mutable {
    out.device(two_threads()) = (x * y).cumsum(1) * 0.5f;
  };
}

template <int axis>
Call cumsum_along(Arena& arena) {
  const Tensor x(arena.uniform(large), side, side);
  return [=, out = Tensor(arena.zeros(large), side, side)]() mutable {
    out.device(two_threads()) = (x * x).cumsum(axis);
  };
}

Call embedding_bag(Arena& arena) {
  const Rows table = uniform(arena, 100'000, 64);
  const int* bags = arena.indices(mega, 100'000);
  return for_rows(arena, mega / 32, 64, [=](auto out, long bag) {
    out.setZero();
    for (long k = 0; k < 32; ++k) out += table.row(bags[bag * 32 + k]);
  });
}

Call small_chain(Arena& arena) {
  const Eigen::Map<Row> x(arena.uniform(1024), 1024), y(arena.uniform(1024), 1024);
  return [=, out = Eigen::Map<Row>(arena.zeros(1024), 1024)]() mutable {
    out = ((x + y) * x - y * 0.5f) / (x * x + 1) + y;
  };
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<by_hand::Workload> all{
      {"axpby", axpby},
      {"black_scholes", black_scholes},
      {"softmax", softmax},
      {"layer_norm", layer_norm},
      {"column_norms", column_norms},
      {"pairwise", pairwise},
      {"stencil", stencil},
      {"cumsum_flat", cumsum_flat},
      {"cumsum_rows", cumsum_along<1>},
      {"cumsum_columns", cumsum_along<0>},
      {"embedding_bag", embedding_bag},
      {"small_chain", small_chain},
  };
  if (argc == 2 && std::ranges::count(all, std::string(argv[1]), &by_hand::Workload::name) == 0) {
    std::puts("");
    return 0;
  }
  return by_hand::time_workloads("eigen", all, {argv + 1, argv + argc});
}
