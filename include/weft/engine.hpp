// Running, inspecting and tuning the engine.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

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

/// The same plan for Graphviz: the graph, with one cluster for each kernel.
[[nodiscard]] WEFT_API std::string to_dot(const Arrays& arrays);

/// What the engine has done since the process began, or since `reset_stats`.
struct Stats {
  std::int64_t kernels_compiled = 0;
  std::int64_t kernels_loaded = 0;  ///< from the cache on disk, or from a bundle
  std::int64_t kernels_run = 0;
  std::int64_t bytes_live = 0;  ///< in arrays and scratch, without the idle pool
  std::int64_t bytes_peak = 0;
  std::int64_t plans_made = 0;  ///< each takes some tens of microseconds, even if no kernel is new
};

/// The counts as they are now.
[[nodiscard]] WEFT_API Stats stats();

/// Sets the counts of kernels and plans to 0, and `bytes_peak` to `bytes_live`.
WEFT_API void reset_stats();

/// Gives the pool's idle memory back to the system.
WEFT_API void release_memory();

/// Runs kernels on the host's threads. The executor calls `run(k)` for each `k` below `tasks`, on
/// any threads and in any order, and returns when those calls have. `tasks` is at most the count
/// that `set_threads` gave. An empty function brings Weft's own threads back.
WEFT_API void set_executor(
    std::function<void(std::int64_t tasks, const std::function<void(std::int64_t)>& run)> executor);

/// Sets how many threads run a kernel. Results are the same at every count, but for the rounding of
/// a large factorisation in `linalg`.
WEFT_API void set_threads(detail::Int count);

/// Makes float scatter-adds on a GPU give the same bits on every run, at some cost in
/// speed. The CPU's always do.
WEFT_API void set_deterministic(bool deterministic);

/// Queues a GPU's work on the host's `CUstream` or `cudaStream_t` from now on, after what Weft has
/// queued so far. Null is the default stream. A stream has to outlive the call that replaces it.
WEFT_API void set_cuda_stream(Device device, void* stream);

namespace cache {

/// The folder that compiled kernels are kept in: WEFT_CACHE_DIR, else one in the XDG cache folder.
[[nodiscard]] WEFT_API std::filesystem::path directory();

/// Writes one file with every kernel that this process has run, and the forms of them that take
/// other sizes. A target is "x86-64-v2" to "x86-64-v4", "aarch64", or a GPU's such as "sm_90"; this
/// machine need not have it. "native" is this CPU, and the GPUs that the kernels ran on.
WEFT_API void save_bundle(const std::filesystem::path& path,
                          const std::vector<std::string>& targets = {"native"});

/// Takes kernels from a bundle from now on, for the best of its targets that this machine can run.
/// One that is damaged, or for no such target, is an IOError. One from another build of Weft is
/// passed over with a warning if a compiler is at hand, and is an IOError if none is.
WEFT_API void load_bundle(const std::filesystem::path& path);

/// The same for a bundle's bytes, which are copied.
WEFT_API void load_bundle(std::span<const std::byte> bytes);

}  // namespace cache
}  // namespace weft
