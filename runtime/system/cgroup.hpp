// The limits that a container sets, which Linux keeps in control groups.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>

namespace weft::runtime {

struct CgroupLimits {
  static constexpr std::int64_t none = std::numeric_limits<std::int64_t>::max();

  std::int64_t cores = none;  ///< the CPU quota, rounded up
  std::int64_t memory_bytes = none;
};

/// The tightest limits, in either version of the interface, on the groups that `membership` lists
/// and on those above them.
CgroupLimits read_cgroup_limits(const std::filesystem::path& membership,
                                const std::filesystem::path& mount);

/// This process's limits, read on first use.
const CgroupLimits& cgroup_limits();

}  // namespace weft::runtime
