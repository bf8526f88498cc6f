// The WEFT_* environment variables.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include "target/cpu_target.hpp"

namespace weft::runtime {

/// More threads than any machine has cores: a larger count is a mistake.
inline constexpr int max_threads = 1024;

/// The end of each buffer that touches an inaccessible page.
enum class Guard : std::uint8_t { none, front, back };

/// A variable that is empty counts as unset.
struct Settings {
  std::optional<int> threads;       ///< WEFT_THREADS
  std::optional<CpuTarget> target;  ///< WEFT_TARGET; none for native
  bool specialise = true;           ///< WEFT_SPECIALISE
  bool fuse = true;                 ///< WEFT_FUSE
  bool perf = false;                ///< WEFT_PERF
  bool compile = true;              ///< WEFT_COMPILE
  bool blas = true;                 ///< WEFT_BLAS
  Guard guard = Guard::none;        ///< WEFT_GUARD
  std::filesystem::path dump;       ///< WEFT_DUMP; empty if unset
  std::filesystem::path trace;      ///< WEFT_TRACE; likewise
  std::filesystem::path bundle;     ///< WEFT_BUNDLE; likewise
  std::filesystem::path record;     ///< WEFT_RECORD, which `weft bundle` sets; likewise
  /// WEFT_CACHE_DIR, else `weft` in the XDG cache folder; empty if the user has no home either.
  std::filesystem::path cache_directory;
  std::uint64_t cache_max_bytes = std::uint64_t{1024} << 20;  ///< WEFT_CACHE_MAX_MB
};

/// Reads the variables through `lookup`, which gives null for one that is unset.
/// Throws a ValueError that names a malformed one.
Settings parse_settings(const std::function<const char*(const char* name)>& lookup);

/// This process's settings, read on first use. Throws as `parse_settings` does, until they are
/// valid.
const Settings& settings();

}  // namespace weft::runtime
