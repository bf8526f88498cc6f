// Collects the launches of one kernel or sort, and lays out its scratch.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ir/kernel/kernel.hpp"

namespace weft::codegen::cuda {

struct Options {
  bool deterministic = false;  ///< float scans and scatters give the same bits on every run
};

/// The last words of the argument: integers that differ from one launch to the next, and then where
/// each region of the scratch starts.
using Extras = std::vector<std::int64_t>;

/// A one-dimensional launch, with no dynamic shared memory.
struct Launch {
  std::string entry;
  std::uint32_t blocks = 1, threads = 1;
  Extras extras{};
};

/// The launches run in order, on one stream. The first `zeroed_bytes` of the scratch are cleared
/// before the first.
struct Schedule {
  std::vector<Launch> launches;
  std::int64_t scratch_bytes = 0, zeroed_bytes = 0;
};

/// What an entry finds in `a.launch`.
using Parameters = std::array<std::int64_t, 4>;

class Launches {
 public:
  Launches(std::span<const ir::Axis> axes, std::span<const std::int64_t> sizes, int regions)
      : axes_(axes), sizes_(sizes), regions_(regions) {}

  std::int64_t size(ir::Size size) const { return size.in(sizes_); }
  std::int64_t extent(int axis) const { return size(axes_[axis].extent); }
  std::int64_t points(std::span<const int> axes) const;

  /// Launches at least this many threads, in whole blocks.
  void add(const std::string& entry, std::int64_t threads, Parameters parameters = {});
  void reserve(int region, std::int64_t bytes) { regions_[region] = {bytes, false}; }
  void reserve_zeroed(int region, std::int64_t bytes) { regions_[region] = {bytes, true}; }

  Schedule finish() &&;

 private:
  struct Region {
    std::int64_t bytes = 0;
    bool zeroed = false;
  };

  std::span<const ir::Axis> axes_;
  std::span<const std::int64_t> sizes_;
  std::vector<Region> regions_;
  Schedule schedule_;
};

/// An expression for the start of a region of the scratch, as an array of `type`.
std::string region(int number, std::string_view type);

}  // namespace weft::codegen::cuda
