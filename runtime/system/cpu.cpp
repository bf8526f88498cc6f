#include "runtime/system/cpu.hpp"

#include <cpuid.h>
#include <sched.h>

#include <algorithm>
#include <array>

#include <weft/error.hpp>

#include "runtime/system/cgroup.hpp"

namespace weft::runtime {
namespace {

struct Cpuid {
  explicit Cpuid(unsigned leaf) { __get_cpuid_count(leaf, 0, &eax, &ebx, &ecx, &edx); }
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

/// The registers that the operating system saves when it switches threads. Needs OSXSAVE.
unsigned saved_registers() {
  unsigned low = 0, high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

int detect_level() {
  constexpr unsigned ymm_state = 0x06, zmm_state = 0xe0;
  const Cpuid basic(1), structured(7), extended(0x80000001);

  const bool v2 = has_all(basic.ecx, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT |
                                         bit_CMPXCHG16B) &&
                  has_all(extended.ecx, bit_LAHF_LM);
  if (!v2) return 1;

  const bool v3 = has_all(basic.ecx, bit_AVX | bit_FMA | bit_F16C | bit_MOVBE | bit_OSXSAVE) &&
                  has_all(structured.ebx, bit_AVX2 | bit_BMI | bit_BMI2) &&
                  has_all(extended.ecx, bit_LZCNT) && has_all(saved_registers(), ymm_state);
  if (!v3) return 2;

  const bool v4 = has_all(structured.ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ |
                                              bit_AVX512VL) &&
                  has_all(saved_registers(), zmm_state);
  return v4 ? 4 : 3;
}

}  // namespace

int cpu_level() {
  static const int level = detect_level();
  if (level < 2) throw DeviceError("this processor is older than x86-64-v2: Weft needs SSE4.2");
  return level;
}

int usable_cores() {
  std::array<cpu_set_t, 8> mask{};  // room for the 8192 cores that Linux can have
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return 1;
  const int allowed = CPU_COUNT_S(sizeof mask, mask.data());
  return static_cast<int>(std::min<std::int64_t>(allowed, cgroup_limits().cores));
}

}  // namespace weft::runtime
