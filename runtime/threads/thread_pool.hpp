// The threads that run kernels.
#pragma once

#include <cstdint>
#include <functional>

namespace weft::runtime {

/// The most threads that a kernel uses, the caller's included.
int thread_count();
/// Throws a ValueError for a count below 1 or above `max_threads`.
void set_thread_count(std::int64_t count);

/// Calls `work(worker)` at most once for each worker in [0, workers), at the same time where
/// threads are free, and returns when all calls have. Worker 0 always runs, on the calling thread
/// unless the host has an executor. Others may not run at all, so each must take its tasks from a
/// shared counter until none is left.
/// Every call runs under a FloatMode. `work` does not throw.
void run_workers(int workers, const std::function<void(int worker)>& work);

}  // namespace weft::runtime
