#include "runtime/system/cpu.hpp"

#include <sched.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "runtime/system/cgroup.hpp"
#include "runtime/system/settings.hpp"

namespace weft::runtime {

CpuTarget machine_target() {
  static const std::optional<CpuTarget> best = host::detect_target();
  if (best) return *best;
  throw DeviceError(fmt::format("this processor is older than {}, the least that Weft needs",
                                host::oldest_target.name));
}

CpuTarget native_target() {
  const CpuTarget available = machine_target(), wanted = settings().target.value_or(available);
  if (available.includes(wanted)) return wanted;
  throw ValueError(
      fmt::format("WEFT_TARGET is {}, but this machine is {}", wanted.name, available.name));
}

int usable_cores() {
  std::array<cpu_set_t, 8> mask{};  // room for the 8192 cores that Linux can have
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return 1;
  const int allowed = CPU_COUNT_S(sizeof mask, mask.data());
  return static_cast<int>(std::min<std::int64_t>(allowed, cgroup_limits().cores));
}

}  // namespace weft::runtime
