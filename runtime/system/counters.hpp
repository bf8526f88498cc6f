// What `weft::stats` reports.
#pragma once

#include <atomic>
#include <cstdint>

namespace weft::runtime {

struct Counters {
  std::atomic<std::int64_t> kernels_compiled, kernels_loaded, kernels_run, plans_made;
  std::atomic<std::int64_t> bytes_live, bytes_peak;  ///< as asked for, in buffers not borrowed
};

inline constinit Counters counters{};

}  // namespace weft::runtime
