// Two programs on sharded arrays: a heat equation, and PageRank.
#pragma once

#include <cstdint>

#include <weft/sharded.hpp>
#include <weft/weft.hpp>

namespace programs {

namespace wf = weft;
using wf::sharded::Sharded;

/// One step on a plate whose edge is held at 0, from a grid with one more row on each side.
inline wf::Array diffuse(const wf::Array& rows) {
  const wf::Array u = wf::pad(rows, {{0, 0}, {1, 1}});
  const wf::Slice before = wf::slice(0, -2), middle = wf::slice(1, -1), after = wf::slice(2, {});
  return 0.2 * (u(middle, middle) + u(before, middle) + u(after, middle) + u(middle, before) +
                u(middle, after));
}

inline Sharded heat(Sharded u, int steps) {
  for (int step = 0; step < steps; ++step) u = map(diffuse, halo(u, {1, 1}));
  return u;
}

/// The edges and the nodes are each spread over the ranks, in any way.
inline Sharded pagerank(MPI_Comm ranks, const Sharded& source, const Sharded& target,
                        std::int64_t nodes, double damping = 0.85, double tolerance = 1e-10) {
  const Sharded zeros = wf::sharded::shard(ranks, wf::zeros({nodes}, wf::float64));
  const wf::sharded::ExchangePlan from(source, zeros.partition), to(target, zeros.partition);
  const Sharded degree = eval(from.index_add(zeros, 1));

  for (Sharded rank = (zeros + 1) / nodes;;) {
    const Sharded received = to.index_add(zeros, from.take(rank / degree));
    const wf::Array stranded = sum(where(degree == 0, rank, 0));
    const Sharded next = eval(damping * (received + stranded / nodes) + (1 - damping) / nodes);
    if (sum(map(wf::abs, next - rank)).item<double>() < tolerance) return next;
    rank = next;
  }
}

}  // namespace programs
