// The maps and reductions.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "bench/by_hand/by_hand.hpp"

namespace by_hand {
namespace {

Call axpby(Arena& arena) {
  Floats x = arena.uniform(large), y = arena.uniform(large), out = arena.zeros(large);
  return [=] {
#pragma omp parallel for num_threads(2)
    for (long i = 0; i < large; i += 8)
      stream(out + i, 2.5f * load(x + i) + 0.5f * load(y + i) + 1);
  };
}

Call black_scholes(Arena& arena) {
  constexpr long n = 4 * mega;
  Floats s = arena.uniform(n, 50, 50), k = arena.uniform(n, 50, 50), t = arena.uniform(n, 1, 0.25f);
  Floats out = arena.zeros(n);
  return [=] {
#pragma omp parallel for simd num_threads(2)
    for (long i = 0; i < n; ++i) {
      const float sd = 0.3f * sqrtf(t[i]), d = (logf(s[i] / k[i]) + 0.095f * t[i]) / sd;
      out[i] = s[i] * (0.5f + 0.5f * erff(d * 0.70710678f)) -
               k[i] * expf(-0.05f * t[i]) * (0.5f + 0.5f * erff((d - sd) * 0.70710678f));
    }
  };
}

Call softmax(Arena& arena) {
  Floats x = arena.uniform(4 * mega), out = arena.zeros(4 * mega);
  return [=] {
#pragma omp parallel for num_threads(2)
    for (long r = 0; r < 4096; ++r) {
      float *a = x + r * 1024, *b = out + r * 1024, top = a[0], sum = 0;
      for (int j = 0; j < 1024; ++j) top = std::max(top, a[j]);
      for (int j = 0; j < 1024; ++j) sum += b[j] = expf(a[j] - top);
      for (int j = 0; j < 1024; ++j) b[j] /= sum;
    }
  };
}

Call layer_norm(Arena& arena) {
  Floats x = arena.uniform(4 * mega), gain = arena.uniform(2048), out = arena.zeros(4 * mega);
  return [=] {
#pragma omp parallel for num_threads(2)
    for (long r = 0; r < 4096; ++r) {
      float *a = x + r * 1024, *b = out + r * 1024, *bias = gain + 1024, mean = 0, variance = 0;
      for (int j = 0; j < 1024; ++j) mean += a[j];
      mean /= 1024;
      for (int j = 0; j < 1024; ++j) variance += (a[j] - mean) * (a[j] - mean);
      const float scale = 1 / sqrtf(variance / 1024 + 1e-5f);
      for (int j = 0; j < 1024; ++j) b[j] = (a[j] - mean) * scale * gain[j] + bias[j];
    }
  };
}

Call column_norms(Arena& arena) {
  Floats x = arena.uniform(large), halves = arena.zeros(16'384), out = arena.zeros(4096);
  return [=] {
#pragma omp parallel for num_threads(2)
    for (long half = 0; half < 2; ++half) {
      float* sum = halves + half * 8192;
      std::memset(sum, 0, 4096 * sizeof(float));
      for (long r = half * 2048; r < half * 2048 + 2048; ++r) {
        for (int j = 0; j < 4096; ++j) sum[j] += x[r * 4096 + j] * x[r * 4096 + j];
      }
    }
    for (int j = 0; j < 4096; ++j) out[j] = sqrtf(halves[j] + halves[8192 + j]);
  };
}

Call pairwise(Arena& arena) {
  Floats x = arena.uniform(8192), mass = arena.uniform(8192), out = arena.zeros(8192);
  return [=] {
#pragma omp parallel for num_threads(2)
    for (long i = 0; i < 8192; ++i) {
      __m256 sum{};
      for (int j = 0; j < 8192; j += 8) {
        __m256 d = load(x + j) - x[i], r = _mm256_sqrt_ps(d * d + 0.01f), q = load(mass + j) * d;
        asm("vdivps %1, %0, %0" : "+x"(q) : "x"(r));  // a true division, even under fast-math
        sum += q;
      }
      out[i] = prefix(sum)[7];
    }
  };
}

Call stencil(Arena& arena) {
  Floats x = arena.uniform(large), out = arena.zeros(large);
  return [=] {
#pragma omp parallel for num_threads(2)
    for (long r = 1; r < 4095; ++r) {
      float *a = x + r * 4096, *b = out + (r - 1) * 4094 - 1;
      const auto one = [&](long j) {
        b[j] = 0.25f * (a[j - 4096] + a[j + 4096] + a[j - 1] + a[j + 1]);
      };
      long j = 1;
      while (reinterpret_cast<std::uintptr_t>(b + j) % 32) one(j++);
      for (; j + 8 <= 4095; j += 8) {
        stream(b + j, 0.25f * (load(a + j - 4096) + load(a + j + 4096) + load(a + j - 1) +
                               load(a + j + 1)));
      }
      while (j < 4095) one(j++);
    }
  };
}

Call small_chain(Arena& arena) {
  Floats x = arena.uniform(1024), y = arena.uniform(1024), out = arena.zeros(1024);
  return [=] {
    for (int i = 0; i < 1024; ++i) {
      out[i] = ((x[i] + y[i]) * x[i] - y[i] * 0.5f) / (x[i] * x[i] + 1) + y[i];
    }
  };
}

}  // namespace

std::vector<Workload> dense_workloads() {
  return {{"axpby", axpby},           {"black_scholes", black_scholes}, {"softmax", softmax},
          {"layer_norm", layer_norm}, {"column_norms", column_norms},   {"pairwise", pairwise},
          {"stencil", stencil},       {"small_chain", small_chain}};
}

}  // namespace by_hand
