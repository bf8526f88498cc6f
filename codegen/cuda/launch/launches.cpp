#include "codegen/cuda/launch/launches.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "codegen/cuda/source/source.hpp"

namespace weft::codegen::cuda {
namespace {

constexpr std::int64_t region_alignment = 256;

}  // namespace

std::int64_t Launches::points(std::span<const int> axes) const {
  std::int64_t count = 1;
  for (const int axis : axes) count *= extent(axis);
  return count;
}

// Only entries that go by `thread_number` can need several launches. The others store something for
// each thread, and no GPU has the memory for so many.
void Launches::add(const std::string& entry, std::int64_t threads, Parameters parameters) {
  constexpr std::int64_t most_blocks = std::numeric_limits<std::int32_t>::max();
  const std::int64_t blocks = ir::divide_up(threads, block_threads);
  for (std::int64_t first = 0; first < blocks; first += most_blocks) {
    Extras extras(parameters.begin(), parameters.end());
    extras.push_back(first);
    schedule_.launches.push_back({entry,
                                  static_cast<std::uint32_t>(std::min(blocks - first, most_blocks)),
                                  block_threads, std::move(extras)});
  }
}

Schedule Launches::finish() && {
  std::vector<std::int64_t> starts(regions_.size());
  for (const bool zeroed : {true, false}) {
    for (std::size_t k = 0; k < regions_.size(); ++k) {
      if (regions_[k].zeroed != zeroed) continue;
      starts[k] = schedule_.scratch_bytes;
      schedule_.scratch_bytes +=
          ir::divide_up(regions_[k].bytes, region_alignment) * region_alignment;
    }
    if (zeroed) schedule_.zeroed_bytes = schedule_.scratch_bytes;
  }
  for (Launch& launch : schedule_.launches) {
    launch.extras.insert(launch.extras.end(), starts.begin(), starts.end());
  }
  return std::move(schedule_);
}

std::string region(int number, std::string_view type) {
  return fmt::format("(({}*)(a.scratch + a.region[{}]))", type, number);
}

}  // namespace weft::codegen::cuda
