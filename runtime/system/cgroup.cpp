#include "runtime/system/cgroup.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <string>

namespace weft::runtime {
namespace {

namespace fs = std::filesystem;

/// The numbers at the start of a file. A missing file, and "max", read as 0.
std::array<std::int64_t, 2> numbers_in(const fs::path& file) {
  std::array<std::int64_t, 2> numbers{};
  std::ifstream(file) >> numbers[0] >> numbers[1];
  return numbers;
}

void limit_cores(CgroupLimits& limits, std::int64_t quota, std::int64_t period) {
  if (quota > 0 && period > 0) limits.cores = std::min(limits.cores, (quota - 1) / period + 1);
}

void limit_memory(CgroupLimits& limits, std::int64_t bytes) {
  if (bytes > 0) limits.memory_bytes = std::min(limits.memory_bytes, bytes);
}

/// Version 2 has one tree for all controllers, which it lists with no name.
void read_group(CgroupLimits& limits, const std::string& controllers, const fs::path& group) {
  if (controllers.empty()) {
    const auto [quota, period] = numbers_in(group / "cpu.max");
    limit_cores(limits, quota, period);
    limit_memory(limits, numbers_in(group / "memory.max")[0]);
  } else if (controllers == "memory") {
    limit_memory(limits, numbers_in(group / "memory.limit_in_bytes")[0]);
  } else if (("," + controllers + ",").find(",cpu,") != std::string::npos) {
    limit_cores(limits, numbers_in(group / "cpu.cfs_quota_us")[0],
                numbers_in(group / "cpu.cfs_period_us")[0]);
  }
}

}  // namespace

CgroupLimits read_cgroup_limits(const fs::path& membership, const fs::path& mount) {
  CgroupLimits limits;
  std::ifstream lines(membership);
  std::string id, controllers, path;
  while (getline(lines, id, ':') && getline(lines, controllers, ':') && getline(lines, path)) {
    // A container often sees its own group as the root, so the walk goes all the way up.
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      read_group(limits, controllers, mount / controllers / group);
      if (group.empty()) break;
    }
  }
  return limits;
}

const CgroupLimits& cgroup_limits() {
  static const CgroupLimits limits = read_cgroup_limits("/proc/self/cgroup", "/sys/fs/cgroup");
  return limits;
}

}  // namespace weft::runtime
