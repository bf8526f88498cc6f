// Running, inspecting and tuning the engine.
#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <string>

#include <weft/array.hpp>

namespace weft {

/// Evaluates the arrays together, so that they share work.
WEFT_API void eval(const Arrays& arrays);

/// The same, as `eval(a, b, c)`.
template <std::same_as<Array>... Each>
void eval(const Each&... arrays) {
  eval(Arrays{arrays...});
}

/// The plan for evaluating the arrays: its kernels, what each fused, its buffers, and the reason
/// for each cut. Nothing is run.
[[nodiscard]] WEFT_API std::string explain(const Arrays& arrays);

/// What the engine has done since the process began, or since `reset_stats`.
struct Stats {
  std::int64_t kernels_compiled = 0;
  std::int64_t kernels_loaded = 0;  ///< from the cache on disk
  std::int64_t kernels_run = 0;
  std::int64_t bytes_live = 0;  ///< in arrays and scratch, without the idle pool
  std::int64_t bytes_peak = 0;
};

/// The counts as they are now.
[[nodiscard]] WEFT_API Stats stats();

/// Sets the kernel counts to 0, and `bytes_peak` to `bytes_live`.
WEFT_API void reset_stats();

/// Gives the pool's idle memory back to the system.
WEFT_API void release_memory();

/// Sets how many threads run a kernel. Results are the same at every count.
WEFT_API void set_threads(detail::Int count);

/// Makes float scans and scatter-adds on a GPU give the same bits on every run, at some cost in
/// speed. The CPU's always do.
WEFT_API void set_deterministic(bool deterministic);

namespace cache {

/// The folder that compiled kernels are kept in: WEFT_CACHE_DIR, else one in the XDG cache folder.
[[nodiscard]] WEFT_API std::filesystem::path directory();

}  // namespace cache
}  // namespace weft
