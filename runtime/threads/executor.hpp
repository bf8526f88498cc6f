// The host's own threads, in place of the pool.
#pragma once

#include <cstdint>
#include <functional>

namespace weft::runtime {

using Executor =
    std::function<void(std::int64_t tasks, const std::function<void(std::int64_t)>& run)>;

/// An empty one brings the pool back. Kernels that are running finish on the one that they began
/// on.
void set_executor(Executor executor);
bool has_executor();

/// Does as `run_workers` does, on the host's executor. False, with nothing done, if there is none.
bool run_on_executor(int workers, const std::function<void(int worker)>& work);

}  // namespace weft::runtime
