#include "engine/backend/program.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "runtime/system/counters.hpp"
#include "runtime/system/cpu.hpp"

namespace weft::engine {

Program::Program(const ir::Plan& plan, int device)
    : plan_(plan), has_loops_(std::ranges::any_of(plan.steps, [](const ir::Step& step) {
        const auto* kernel = std::get_if<ir::Kernel>(&step.work);
        return kernel != nullptr ? kernel->is_loop() : std::holds_alternative<ir::Loop>(step.work);
      })) {
  if (!runtime::is_tracing()) return;
  const std::string name = device == runtime::on_host ? "cpu" : fmt::format("cuda:{}", device);
  for (const ir::Step& step : plan.steps) {
    const std::vector<std::int64_t> bytes = bytes_of(step, plan.sizes);  // a gather may touch fewer
    events_.push_back(
        {"kernel", std::string(kind_of(step)),
         fmt::format(R"("device":"{}","fuses":"{}","bytes":{})", name, list_operations(plan, step),
                     std::reduce(bytes.begin(), bytes.end()))});
  }
}

void Program::run(Bindings bindings) const {
  const runtime::FloatMode mode;
  const Watch watch(has_loops_);
  bindings.stop = watch.flag();
  std::int64_t kernels = events_.empty() ? run_steps(0, plan_.steps.size(), bindings) : 0;
  // Each step is waited for, so that its event covers the time that a GPU took.
  for (std::size_t k = 0; k < events_.size(); ++k) {
    wait();
    const auto start = runtime::TraceClock::now();
    kernels += run_steps(k, k + 1, bindings);
    wait();
    runtime::trace(events_[k], start);
  }
  runtime::counters.kernels_run.fetch_add(kernels, std::memory_order_relaxed);
}

std::uint64_t* Program::write_arguments(const ir::Step& step, const Bindings& bindings,
                                        std::uint64_t* next) {
  for (const int buffer : step.buffers)
    *next++ = reinterpret_cast<std::uintptr_t>(bindings.buffers[buffer]);
  for (const ir::NodeId number : step.numbers) *next++ = bindings.number(number);
  for (const std::int64_t check : step.checks)
    *next++ = reinterpret_cast<std::uintptr_t>(bindings.checks) + 8 * check;
  for (const std::int64_t size : arguments_of(step, bindings.sizes))
    *next++ = static_cast<std::uint64_t>(size);
  return next;
}

}  // namespace weft::engine
