// The engine's counters and knobs.
#include <weft/engine.hpp>

#include "engine/backend/interpreter.hpp"
#include "engine/eval/executable.hpp"
#include "engine/graph/node.hpp"
#include "runtime/memory/buffer.hpp"
#include "runtime/system/counters.hpp"
#include "runtime/system/settings.hpp"
#include "runtime/threads/executor.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace weft {

using runtime::counters;

Stats stats() {
  return {.kernels_compiled = counters.kernels_compiled,
          .kernels_loaded = counters.kernels_loaded,
          .kernels_run = counters.kernels_run,
          .bytes_live = counters.bytes_live,
          .bytes_peak = counters.bytes_peak,
          .plans_made = counters.plans_made};
}

void reset_stats() {
  counters.kernels_compiled = 0;
  counters.kernels_loaded = 0;
  counters.kernels_run = 0;
  counters.plans_made = 0;
  counters.bytes_peak = counters.bytes_live.load();
}

void release_memory() { runtime::release_pool(); }

void set_threads(detail::Int count) { runtime::set_thread_count(count); }

void set_executor(runtime::Executor executor) { runtime::set_executor(std::move(executor)); }

void set_deterministic(bool deterministic) { engine::wants_determinism = deterministic; }

std::filesystem::path cache::directory() { return runtime::settings().cache_directory; }

bool detail::holds_memory_alone(const Array& x) {
  const Node& node = Handle::node(x);
  return node.evaluated && node.references == 1 && !node.is_single_number && !node.loan &&
         node.buffer.use_count() == 1 && !node.buffer->borrowed();
}

void detail::set_interpreter(Interpreter& interpreter) { engine::interpreter = &interpreter; }

}  // namespace weft
