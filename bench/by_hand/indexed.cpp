// The scans, scatters, gathers and selections.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "bench/by_hand/by_hand.hpp"

namespace by_hand {
namespace {

constexpr int nodes = 100'000;
constexpr long features = 64;

void prefetch_row(const float* row) {
  for (int line = 0; line < 4; ++line) __builtin_prefetch(row + 16 * line);
}

// One pass over memory: each tile is scanned in cache, and the carry goes from tile to tile.
Call cumsum_flat(Arena& arena) {
  Floats x = arena.uniform(large), y = arena.uniform(large), out = arena.zeros(large);
  return [=] {
    constexpr long width = 16'384;
    std::atomic<long> turn = 0;
    double carry = 0;
#pragma omp parallel for schedule(static, 1) num_threads(2)
    for (long b = 0; b < large / width; ++b) {
      alignas(32) float tile[width];
      __m256 total{};
      for (long j = 0; j < width; j += 8) {
        const __m256 v = prefix(load(x + b * width + j) * load(y + b * width + j));
        _mm256_store_ps(tile + j, v + total);
        total += last(v);
      }
      while (turn.load(std::memory_order_acquire) != b) _mm_pause();
      const auto base = static_cast<float>(carry);
      carry += total[0];
      turn.store(b + 1, std::memory_order_release);
      for (long j = 0; j < width; j += 8)
        stream(out + b * width + j, (load(tile + j) + base) * 0.5f);
    }
  };
}

Call cumsum_rows(Arena& arena) {
  Floats x = arena.uniform(large), out = arena.zeros(large);
  return [=] {
#pragma omp parallel for num_threads(2)
    for (long r = 0; r < 4096; ++r) {
      __m256 total{};
      for (long j = r * 4096; j < r * 4096 + 4096; j += 8) {
        const __m256 v = prefix(load(x + j) * load(x + j));
        stream(out + j, v + total);
        total += last(v);
      }
    }
  };
}

Call cumsum_columns(Arena& arena) {
  Floats x = arena.uniform(large), out = arena.zeros(large);
  return [=] {
#pragma omp parallel for num_threads(2)
    for (long half = 0; half < 2; ++half) {
      __m256 totals[256]{};
      for (long r = 0; r < 4096; ++r) {
        for (long j = 0, at = r * 4096 + half * 2048; j < 256; ++j, at += 8) {
          stream(out + at, totals[j] += load(x + at) * load(x + at));
        }
      }
    }
  };
}

Call histogram(Arena& arena) {
  Floats x = arena.uniform(large), w = arena.uniform(large);
  Floats halves = arena.zeros(2048), out = arena.zeros(1024);
  return [=] {
#pragma omp parallel for num_threads(2)
    for (long half = 0; half < 2; ++half) {
      float bins[1024]{};
      for (long i = half * large / 2; i < (half + 1) * large / 2; i += 64) {
        int at[64];
        float value[64];
        for (int j = 0; j < 64; ++j) {
          at[j] = static_cast<int>(x[i + j] * 1024);
          value[j] = w[i + j] * w[i + j];
        }
#pragma GCC unroll 8
        for (int j = 0; j < 64; ++j) bins[at[j]] += value[j];
      }
      std::memcpy(halves + half * 1024, bins, sizeof bins);
    }
    for (int j = 0; j < 1024; ++j) out[j] = halves[j] + halves[1024 + j];
  };
}

Call spmv(Arena& arena) {
  constexpr long n = mega / 2, entries = 8 * mega;
  Floats value = arena.uniform(entries), x = arena.uniform(n);
  Floats out = arena.zeros(n), spare = arena.zeros(n);
  int *row = arena.indices(entries, n), *column = arena.indices(entries, n);
  std::sort(row, row + entries);
  return [=] {
#pragma omp parallel for num_threads(2)
    for (long half = 0; half < 2; ++half) {
      float* sums = half ? spare : out;
      std::memset(sums, 0, n * sizeof(float));
      for (long i = half * entries / 2; i < (half + 1) * entries / 2; ++i) {
        sums[row[i]] += value[i] * x[column[i]];
      }
    }
#pragma omp parallel for num_threads(2)
    for (long j = 0; j < n; ++j) out[j] += spare[j];
  };
}

Call embedding_bag(Arena& arena) {
  Floats table = arena.uniform(nodes * features), out = arena.zeros(32'768 * features);
  const int* bags = arena.indices(mega + 16, nodes);  // the prefetch looks past the end
  return [=] {
#pragma omp parallel for num_threads(2)
    for (long b = 0; b < 32'768; ++b) {
      __m256 sum[8]{};
      for (long e = b * 32; e < b * 32 + 32; ++e) {
        prefetch_row(table + bags[e + 16] * features);
        for (int j = 0; j < 8; ++j) sum[j] += load(table + bags[e] * features + j * 8);
      }
      std::memcpy(out + b * features, sum, sizeof sum);
    }
  };
}

// Zeroes `out`, and calls `add(edge, later_edge)` for each edge. Each thread owns half of the
// target's rows, so the order of additions is the serial one.
template <class Add>
void for_edges_by_owner(float* out, const int* target, Add add) {
#pragma omp parallel for num_threads(2) firstprivate(add)
  for (int half = 0; half < 2; ++half) {
    constexpr long owned = nodes / 2 * features;
    std::memset(out + half * owned, 0, owned * sizeof(float));
    int mine[4096 + 16]{};
    for (int block = 0; block < mega; block += 4096) {
      int count = 0;
      for (int e = block; e < block + 4096; ++e) {
        mine[count] = e;
        count += (target[e] >= nodes / 2) == half;
      }
      for (int q = 0; q < count; ++q) add(mine[q], mine[q + 8]);
    }
  }
}

void pass_messages(Floats out, Floats x, const int* source, const int* target, Floats weight) {
  for_edges_by_owner(out, target, [=](int e, int next) {
    prefetch_row(x + source[next] * features);
    prefetch_row(out + target[next] * features);
    float *from = x + source[e] * features, *to = out + target[e] * features, w = weight[e];
    for (int j = 0; j < features; j += 8)
      _mm256_storeu_ps(to + j, load(to + j) + load(from + j) * w);
  });
}

Call message_passing(Arena& arena) {
  Floats x = arena.uniform(nodes * features), weight = arena.uniform(mega);
  Floats out = arena.zeros(nodes * features);
  const int *source = arena.indices(mega, nodes), *target = arena.indices(mega, nodes);
  return [=] { pass_messages(out, x, source, target, weight); };
}

// One pass back over the edges gives both gradients.
Call message_passing_grad(Arena& arena) {
  Floats x = arena.uniform(nodes * features), weight = arena.uniform(mega);
  Floats out = arena.zeros(nodes * features), x_grad = arena.zeros(nodes * features);
  Floats weight_grad = arena.zeros(mega);
  const int *source = arena.indices(mega, nodes), *target = arena.indices(mega, nodes);
  return [=] {
    pass_messages(out, x, source, target, weight);
    for_edges_by_owner(x_grad, source, [=](int e, int next) {
      prefetch_row(out + target[next] * features);
      prefetch_row(x_grad + source[next] * features);
      prefetch_row(x + source[next] * features);
      const float *from = out + target[e] * features, *row = x + source[e] * features;
      float *to = x_grad + source[e] * features, w = 2 * weight[e];
      __m256 dot{};
      for (int j = 0; j < features; j += 8) {
        _mm256_storeu_ps(to + j, load(to + j) + load(from + j) * w);
        dot += load(from + j) * load(row + j);
      }
      weight_grad[e] = 2 * prefix(dot)[7];
    });
  };
}

// For each mask of eight lanes, the permutation that moves the selected ones to the front.
constexpr auto packings = [] {
  std::array<std::array<int, 8>, 256> table{};
  for (int mask = 0; mask < 256; ++mask) {
    for (int lane = 0, count = 0; lane < 8; ++lane) {
      if (mask >> lane & 1) table[mask][count++] = lane;
    }
  }
  return table;
}();

Call mask_select(Arena& arena) {
  Floats x = arena.uniform(large), y = arena.uniform(large), out = arena.zeros(large + 16);
  return [=] {
    long counts[2];
#pragma omp parallel for num_threads(2)
    for (long half = 0; half < 2; ++half) {
      int count = 0;
      for (long i = half * large / 2; i < (half + 1) * large / 2; ++i) count += x[i] > 0.5f;
      counts[half] = count;
    }
#pragma omp parallel for num_threads(2)
    for (long half = 0; half < 2; ++half) {
      float* to = out + half * (counts[0] + 8);
      for (long i = half * large / 2; i < (half + 1) * large / 2; i += 8) {
        const int mask =
            _mm256_movemask_ps(_mm256_cmp_ps(load(x + i), _mm256_set1_ps(0.5f), _CMP_GT_OQ));
        const __m256i order = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&packings[mask]));
        _mm256_storeu_ps(to, _mm256_permutevar8x32_ps(load(x + i) * load(y + i), order));
        to += __builtin_popcount(mask);
      }
    }
  };
}

struct Insertion {
  int position;
  int value;
};

// A radix sort of 24-bit positions.
std::vector<Insertion> in_order(const int* positions, int count) {
  std::vector<Insertion> order(count), spare(count);
  for (int i = 0; i < count; ++i) order[i] = {positions[i], i};
  for (int shift = 0; shift < 24; shift += 12, order.swap(spare)) {
    int start[4097]{};
    for (const Insertion item : order) ++start[(item.position >> shift & 4095) + 1];
    for (int digit = 0; digit < 4096; ++digit) start[digit + 1] += start[digit];
    for (const Insertion item : order) spare[start[item.position >> shift & 4095]++] = item;
  }
  return order;
}

Call insert(Arena& arena) {
  constexpr int count = 65'536;
  Floats x = arena.uniform(large), values = arena.uniform(count), out = arena.zeros(large + count);
  const int* positions = arena.indices(count, large);
  return [=] {
    const std::vector<Insertion> order = in_order(positions, count);
#pragma omp parallel for num_threads(2)
    for (long q = 0; q <= count; ++q) {
      const long from = q ? order[q - 1].position : 0, to = q < count ? order[q].position : large;
      for (long i = from; i < to; ++i) out[i + q] = x[i] * 2;
      if (q < count) out[to + q] = values[order[q].value] * 2;
    }
  };
}

}  // namespace

std::vector<Workload> indexed_workloads() {
  return {{"cumsum_flat", cumsum_flat},
          {"cumsum_rows", cumsum_rows},
          {"cumsum_columns", cumsum_columns},
          {"histogram", histogram},
          {"spmv", spmv},
          {"embedding_bag", embedding_bag},
          {"message_passing", message_passing},
          {"message_passing_grad", message_passing_grad},
          {"mask_select", mask_select},
          {"insert", insert}};
}

}  // namespace by_hand
