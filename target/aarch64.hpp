// target/host.hpp, on AArch64.
#pragma once

#include "target/cpu_target.hpp"

namespace weft::host {

inline constexpr CpuTarget oldest_target = aarch64;

/// Linux's ABI requires NEON.
inline std::optional<CpuTarget> detect_target() { return aarch64; }

/// Not `yield`, which takes no time on a core that has one thread.
inline void relax() { asm volatile("isb"); }

/// FPCR and FPSR.
struct FloatRegisters {
  static constexpr std::uint64_t ieee_mode = 0;
  static constexpr std::uint64_t flush_to_zero = 1 << 24;

  static FloatRegisters read() {
    FloatRegisters now{};
    asm volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(now.mode), "=r"(now.flags) : : "memory");
    return now;
  }
  void write() const {
    // Writing FPCR waits for all earlier instructions, and most calls change only the flags.
    if (read().mode != mode) asm volatile("msr fpcr, %0" : : "r"(mode) : "memory");
    asm volatile("msr fpsr, %0" : : "r"(flags) : "memory");
  }
  bool operator==(const FloatRegisters&) const = default;

  std::uint64_t mode, flags;
};

}  // namespace weft::host
