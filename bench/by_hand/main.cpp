// weft_bench_by_hand [WORKLOAD...] prints `by_hand workload warm_ms first_ms` for each.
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

}  // namespace by_hand

int main(int argc, char** argv) try {
  std::vector<by_hand::Workload> all = by_hand::dense_workloads();
  for (const by_hand::Workload& workload : by_hand::indexed_workloads()) all.push_back(workload);
  for (const by_hand::Workload& workload : bench::select(all, {argv + 1, argv + argc})) {
    by_hand::Arena arena;
    bench::report("by_hand", workload.name, workload.prepare(arena));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "weft_bench_by_hand: %s\n", error.what());
  return 1;
}
