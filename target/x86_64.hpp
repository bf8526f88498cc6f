// target/host.hpp, on x86-64.
#pragma once

#include <cpuid.h>
#include <xmmintrin.h>

#include "target/cpu_target.hpp"

namespace weft::host {

inline constexpr CpuTarget oldest_target = x86_64_v2;

inline std::optional<CpuTarget> detect_target() {
  struct Cpuid {
    explicit Cpuid(unsigned leaf) { __get_cpuid_count(leaf, 0, &eax, &ebx, &ecx, &edx); }
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  };
  const auto has_all = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  // The registers that the operating system saves when it switches threads. Needs OSXSAVE.
  const auto saved_registers = [] {
    unsigned low = 0, high = 0;
    asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
  };
  constexpr unsigned ymm_state = 0x06, zmm_state = 0xe0;
  const Cpuid basic(1), structured(7), extended(0x80000001);

  const bool v2 = has_all(basic.ecx, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT |
                                         bit_CMPXCHG16B) &&
                  has_all(extended.ecx, bit_LAHF_LM);
  if (!v2) return std::nullopt;

  const bool v3 = has_all(basic.ecx, bit_AVX | bit_FMA | bit_F16C | bit_MOVBE | bit_OSXSAVE) &&
                  has_all(structured.ebx, bit_AVX2 | bit_BMI | bit_BMI2) &&
                  has_all(extended.ecx, bit_LZCNT) && has_all(saved_registers(), ymm_state);
  if (!v3) return x86_64_v2;

  const bool v4 = has_all(structured.ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ |
                                              bit_AVX512VL) &&
                  has_all(saved_registers(), zmm_state);
  return v4 ? x86_64_v4 : x86_64_v3;
}

inline void relax() { _mm_pause(); }

/// The two parts of MXCSR.
struct FloatRegisters {
  static constexpr unsigned ieee_mode = 0x1f80;
  static constexpr unsigned flush_to_zero = 0x8040;  ///< of results, and of operands

  static FloatRegisters read() {
    const unsigned both = _mm_getcsr();
    return {both & ~0x3fU, both & 0x3fU};
  }
  void write() const { _mm_setcsr(mode | flags); }
  bool operator==(const FloatRegisters&) const = default;

  unsigned mode, flags;
};

}  // namespace weft::host
