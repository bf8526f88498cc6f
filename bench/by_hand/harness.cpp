#include <sys/mman.h>

#include <cstring>
#include <new>

#include "bench/by_hand/by_hand.hpp"
#include "bench/timing.hpp"

namespace by_hand {

void* Arena::allocate(std::size_t bytes) {
  constexpr std::size_t huge_page = 2 * mega;
  const std::size_t padded = (bytes / huge_page + 2) * huge_page;
  // Keeps equal offsets of different arrays out of one cache set.
  const std::size_t colour = blocks_.size() * 4416 % mega;
  void* block = blocks_.emplace_back(std::aligned_alloc(huge_page, padded)).get();
  if (block == nullptr) throw std::bad_alloc();
  madvise(block, padded, MADV_HUGEPAGE);
  std::memset(block, 0, padded);
  return static_cast<char*>(block) + colour;
}

float* Arena::uniform(long count, float scale, float low) {
  float* values = zeros(count);
  for (long i = 0; i < count; ++i) values[i] = (generator_() >> 8) * 0x1p-24f * scale + low;
  return values;
}

int* Arena::indices(long count, int extent) {
  int* values = static_cast<int*>(allocate(count * sizeof(int)));
  for (long i = 0; i < count; ++i) values[i] = static_cast<int>(generator_() % extent);
  return values;
}

int time_workloads(const char* side, const std::vector<Workload>& all,
                   std::span<char* const> names) try {
  for (const Workload& workload : bench::select(all, names)) {
    Arena arena;
    bench::report(side, workload.name, workload.prepare(arena));
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", side, error.what());
  return 1;
}

}  // namespace by_hand
