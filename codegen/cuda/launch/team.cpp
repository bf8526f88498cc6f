#include "codegen/cuda/launch/team.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "codegen/cuda/source/source.hpp"

namespace weft::codegen::cuda {
namespace {

using fmt::format;

/// The part of a warp that has a thread for each run.
int threads_for(std::int64_t extent) {
  const auto runs = static_cast<std::uint64_t>(ir::divide_up(extent, team_run));
  return static_cast<int>(std::min<std::uint64_t>(std::bit_ceil(runs), warp_threads));
}

}  // namespace

Team::Team(const ir::Kernel& kernel, std::vector<ir::ValueId> reductions, int row)
    : reductions_(std::move(reductions)) {
  if (row != ir::none) axes_.push_back(row);
  for (const ir::ValueId id : reductions_) {
    axes_.push_back(kernel[id].slot);
    if (kernel[id].order.is_long) most_ = block_threads;
  }
  for (const int axis : axes_) {
    const std::int64_t extent = longest(kernel.axes[axis]);
    if (!kernel.axes[axis].extent.bound() && extent < warp_threads * team_run) {
      fitted_ = true;
    } else {
      most_ = std::max(most_, threads_for(extent));
    }
  }
  fitted_ = fitted_ && most_ < warp_threads;
  if (fitted_) most_ = warp_threads;
}

bool Team::shares(ir::ValueId reduction) const {
  return std::ranges::find(reductions_, reduction) != reductions_.end();
}

std::string Team::size() const { return fitted_ ? "(1 << a.launch[3])" : format("{}", most_); }

std::string Team::member() const {
  if (fitted_) return format("i32(threadIdx.x & ({} - 1))", size());
  return most_ == 1 ? "0" : format("i32(threadIdx.x % {})", most_);
}

std::string Team::task() const {
  return fitted_ ? "thread_number(a) >> a.launch[3]" : format("u64(thread_number(a)) / {}", most_);
}

int Team::size(const Launches& launches) const {
  if (!fitted_) return most_;
  int threads = 1;
  for (const int axis : axes_) threads = std::max(threads, threads_for(launches.extent(axis)));
  return threads;
}

void Team::launch(Launches& launches, const std::string& entry, std::int64_t tasks,
                  Parameters parameters) const {
  const int threads = size(launches);
  parameters.back() = std::countr_zero(static_cast<unsigned>(threads));
  launches.add(entry, tasks * threads, parameters);
}

std::int64_t longest(const ir::Axis& axis) {
  constexpr std::array<std::int64_t, 4> extents{16, 127, 32768, std::int64_t{1} << 48};
  return axis.extent.bound() ? axis.extent.value.guess()
                             : extents[static_cast<std::size_t>(axis.length)];
}

}  // namespace weft::codegen::cuda
