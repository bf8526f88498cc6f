// The instruction sets for which CPU kernels are compiled. Any machine compiles for all of them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace weft {

enum class Architecture : std::uint8_t { x86_64, aarch64 };

struct CpuTarget {
  std::string_view name;
  Architecture architecture;
  int vector_bytes;
  int vector_registers;
  bool has_fused_multiply_add = false;
  bool converts_float16 = false;
  bool converts_int64_lanes = false;  ///< to float64, where others convert only scalars
  bool permutes_words = false;        ///< eight of them, by a vector of positions
  /// The least size of an element that is worth loading, or storing, under a mask.
  std::optional<int> least_masked_load{}, least_masked_store{};

  constexpr bool operator==(const CpuTarget& other) const { return name == other.name; }

  /// Whether a machine that has this target also runs the kernels of `other`.
  constexpr bool includes(const CpuTarget& other) const {
    return architecture == other.architecture && vector_bytes >= other.vector_bytes;
  }
};

/// SSE4.2
inline constexpr CpuTarget x86_64_v2{.name = "x86-64-v2",
                                     .architecture = Architecture::x86_64,
                                     .vector_bytes = 16,
                                     .vector_registers = 16};

/// AVX2, FMA and F16C. It has masked stores too, but on AMD's processors they take dozens of
/// cycles.
inline constexpr CpuTarget x86_64_v3{.name = "x86-64-v3",
                                     .architecture = Architecture::x86_64,
                                     .vector_bytes = 32,
                                     .vector_registers = 16,
                                     .has_fused_multiply_add = true,
                                     .converts_float16 = true,
                                     .permutes_words = true,
                                     .least_masked_load = 4};

/// AVX-512
inline constexpr CpuTarget x86_64_v4{.name = "x86-64-v4",
                                     .architecture = Architecture::x86_64,
                                     .vector_bytes = 64,
                                     .vector_registers = 32,
                                     .has_fused_multiply_add = true,
                                     .converts_float16 = true,
                                     .converts_int64_lanes = true,
                                     .permutes_words = true,
                                     .least_masked_load = 1,
                                     .least_masked_store = 1};

/// Armv8.0 with NEON
inline constexpr CpuTarget aarch64{.name = "aarch64",
                                   .architecture = Architecture::aarch64,
                                   .vector_bytes = 16,
                                   .vector_registers = 32,
                                   .has_fused_multiply_add = true,
                                   .converts_float16 = true,
                                   .converts_int64_lanes = true};

/// Each comes after those that it includes.
inline constexpr std::array cpu_targets{x86_64_v2, x86_64_v3, x86_64_v4, aarch64};

/// For messages.
inline constexpr std::string_view cpu_target_names = "x86-64-v2, x86-64-v3, x86-64-v4, aarch64";

constexpr std::optional<CpuTarget> find_cpu_target(std::string_view name) {
  for (const CpuTarget& target : cpu_targets) {
    if (target.name == name) return target;
  }
  return std::nullopt;
}

}  // namespace weft
