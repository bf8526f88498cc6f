#include "engine/backend/cpu/wavefront.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include "ir/kernel/footprint.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace weft::engine::cpu {
namespace {

using Range = codegen::Task::Range;
using Ranges = std::vector<Range>;

/// Less than this for each thread stays in the caches anyway.
constexpr std::int64_t least_bytes = std::int64_t{3} << 20;
/// Of all the arrays together: what a block has at least, and what one thread keeps in the cache.
constexpr std::int64_t least_block_bytes = std::int64_t{64} << 10,
                       cached_bytes = std::int64_t{4} << 20;
constexpr std::int64_t least_blocks = 16, most_blocks = 1 << 14;
constexpr int most_threads = 16;

class Cutter {
 public:
  Cutter(const ir::Loop& loop, CpuTarget target)
      : loop_(loop), target_(target), is_written_(loop.bytes.size()) {
    for (int buffer = 0; buffer < std::ssize(loop.bytes); ++buffer)
      is_written_[buffer] = loop.donors[buffer] != buffer;
    for (const ir::Step& step : loop.body->steps) {
      for (const ir::Effect& effect : std::get<ir::Kernel>(step.work).effects)
        is_written_[step.buffers[effect.buffer]] = true;
    }
  }

  /// What a step passes through the cache. Of a larger array than any that it writes, such as one
  /// with a row for each step, it is taken to read a part.
  std::int64_t bytes_of_step() const {
    std::int64_t largest = 0, sum = 0;
    for (std::size_t k = 0; k < is_written_.size(); ++k)
      largest = std::max(largest, is_written_[k] ? loop_.bytes[k] : 0);
    for (const std::int64_t bytes : loop_.bytes) sum += std::min(bytes, largest);
    return sum;
  }

  /// Empty if the kernel can be neither cut into so many blocks nor put whole into one of them.
  Ranges cut(const ir::Step& step, std::int64_t blocks) const {
    const auto& kernel = std::get<ir::Kernel>(step.work);
    const std::int64_t extent =
        kernel.grid > 0 ? kernel.axes[0].extent.in(arguments_of(step, loop_.body->sizes)) : 1;
    const codegen::Schedule schedule = codegen::schedule(kernel, target_);
    const std::int64_t unit = schedule.vector_axis == 0 && extent >= 256 * blocks ? 64 : 1;
    Ranges ranges;
    for (std::int64_t block = 0; block < blocks && ir::has(schedule.divided, 0); ++block) {
      const auto start = [&](std::int64_t k) {
        return k == blocks ? extent : (extent * k + blocks / 2) / blocks / unit * unit;
      };
      ranges.push_back({start(block), start(block + 1)});
      if (ranges.back().begin < ranges.back().end && !fits(step, ranges.back(), block, blocks))
        break;
      if (block == blocks - 1) return ranges;
    }
    for (const std::int64_t block : {std::int64_t{0}, blocks - 1}) {
      if (!fits(step, {0, extent}, block, blocks)) continue;
      ranges.assign(blocks, {0, 0});
      ranges[block] = {0, extent};
      return ranges;
    }
    return {};
  }

 private:
  bool fits(const ir::Step& step, Range range, std::int64_t block, std::int64_t blocks) const {
    const auto& kernel = std::get<ir::Kernel>(step.work);
    const std::vector touched =
        footprints_of(kernel, arguments_of(step, loop_.body->sizes), range.begin, range.end);
    for (std::size_t k = 0; k < touched.size(); ++k) {
      if (!is_written_[step.buffers[k]] || touched[k].first > touched[k].last) continue;
      const __int128_t bytes = loop_.bytes[step.buffers[k]], size = itemsize(kernel.buffers[k]);
      const __int128_t begin = std::max<__int128_t>(touched[k].first * size, 0),
                       end = std::min((touched[k].last + 1) * size, bytes);
      if (2 * blocks * begin < (2 * block - 1) * bytes ||
          2 * blocks * end > (2 * block + 3) * bytes)
        return false;
    }
    return true;
  }

  const ir::Loop& loop_;
  CpuTarget target_;
  std::vector<bool> is_written_;
};

}  // namespace

std::optional<Wavefront> Wavefront::plan(const ir::Loop& loop,
                                         std::span<const codegen::Partition> partitions,
                                         CpuTarget target, int threads) {
  if (loop.tests || threads > most_threads || loop.body->steps.empty()) return {};
  for (std::size_t k = 0; k < partitions.size(); ++k) {
    const auto* kernel = std::get_if<ir::Kernel>(&loop.body->steps[k].work);
    if (kernel == nullptr || kernel->is_loop() || partitions[k].stages.size() != 1 ||
        partitions[k].stages[0].parts != 1 ||
        partitions[k].worker_bytes + partitions[k].shared_bytes > 0) {
      return {};
    }
  }
  const Cutter cutter(loop, target);
  const std::int64_t bytes = cutter.bytes_of_step();
  if (bytes < least_bytes * threads) return {};
  Wavefront result;
  result.threads_ = threads;
  for (result.blocks_ = std::min(bytes / least_block_bytes, most_blocks);
       result.blocks_ >= least_blocks; result.blocks_ = result.blocks_ * 4 / 5) {
    result.ranges_.clear();
    for (const ir::Step& step : loop.body->steps) {
      if (result.ranges_.emplace_back(cutter.cut(step, result.blocks_)).empty()) break;
    }
    result.most_stages_ =
        std::min(std::max<std::int64_t>(cached_bytes / (bytes / result.blocks_), 4),
                 result.blocks_ / (2 * std::int64_t{threads}));
    if (!result.ranges_.back().empty())
      return result.most_stages_ >= 2 ? std::optional(std::move(result)) : std::nullopt;
  }
  return {};
}

// A stage is one kernel of one step. Bands of them are taken in order, so the one that is waited
// for is running.
bool Wavefront::run(std::int64_t steps, const Launch& launch, const StopFlag& stop) const {
  if (steps < threads_ || steps < 2) return false;
  const std::int64_t kernels = std::ssize(ranges_), stages = steps * kernels;
  const std::int64_t bands =
      std::min(ir::divide_up(stages, most_stages_ * threads_) * threads_, stages);
  struct alignas(64) Progress {
    std::atomic<std::int64_t> blocks = 0;  ///< done, counting all those of the earlier bands
  };
  std::array<Progress, 2 * std::size_t{most_threads}> progress;
  std::atomic<std::int64_t> next = 0;

  const auto work = [&](int /*worker*/) {
    for (std::int64_t band = 0; stop == 0 && (band = next++) < bands;) {
      const auto first_of = [&](std::int64_t k) {
        return static_cast<std::int64_t>(__int128_t{stages} * k / bands);
      };
      const std::int64_t first = first_of(band), count = first_of(band + 1) - first;
      for (std::int64_t front = 0; front < blocks_ + count - 1; ++front) {
        const std::int64_t needed = (band - 1) * blocks_ + std::min(front + 2, blocks_);
        for (int spins = 0; band > 0 && progress[(band - 1) % progress.size()].blocks.load(
                                            std::memory_order_acquire) < needed;
             ++spins) {
          if (spins > 20'000) std::this_thread::yield();
        }
        for (std::int64_t k = std::max<std::int64_t>(front - blocks_ + 1, 0);
             k < std::min(count, front + 1); ++k) {
          const Range range = ranges_[(first + k) % kernels][front - k];
          if (range.begin < range.end) launch((first + k) / kernels, (first + k) % kernels, range);
        }
        if (front + 1 >= count)
          progress[band % progress.size()].blocks.store(band * blocks_ + front + 2 - count,
                                                        std::memory_order_release);
      }
    }
  };
  runtime::run_workers(threads_, std::cref(work));
  return true;
}

}  // namespace weft::engine::cpu
