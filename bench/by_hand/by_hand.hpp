// The practical limit: each workload fused by hand for AVX2 and two threads, with its output
// allocated beforehand and no index checked.
#pragma once

#include <immintrin.h>

#include <cstdlib>
#include <functional>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <vector>

namespace by_hand {

inline constexpr long mega = 1 << 20;
inline constexpr long large = 16 * mega;

using Floats = float* __restrict;

/// Owns a workload's arrays, which lie in huge pages that are already touched.
class Arena {
 public:
  float* zeros(long count) { return static_cast<float*>(allocate(count * sizeof(float))); }
  float* uniform(long count, float scale = 1, float low = 0);
  int* indices(long count, int extent);

 private:
  struct Free {
    void operator()(void* block) const { std::free(block); }
  };

  void* allocate(std::size_t bytes);

  std::vector<std::unique_ptr<void, Free>> blocks_;
  std::mt19937 generator_;
};

using Call = std::function<void()>;

struct Workload {
  std::string name;
  Call (*prepare)(Arena&);  ///< makes the inputs, and gives the call to time
};

/// Prints `side workload warm_ms first_ms` for those named, or for all, and gives an exit status.
int time_workloads(const char* side, const std::vector<Workload>& all,
                   std::span<char* const> names);

std::vector<Workload> dense_workloads();
std::vector<Workload> indexed_workloads();

inline __m256 load(const float* from) { return _mm256_loadu_ps(from); }
inline void stream(float* to, __m256 value) { _mm256_stream_ps(to, value); }

/// The running sums of the eight lanes.
inline __m256 prefix(__m256 v) {
  v += _mm256_castsi256_ps(_mm256_slli_si256(_mm256_castps_si256(v), 4));
  v += _mm256_castsi256_ps(_mm256_slli_si256(_mm256_castps_si256(v), 8));
  return v + _mm256_permute2f128_ps(_mm256_permute_ps(v, 0xff), v, 0x08);
}

/// The last lane, in every lane.
inline __m256 last(__m256 v) { return _mm256_permutevar8x32_ps(v, _mm256_set1_epi32(7)); }

}  // namespace by_hand
