// A plan's steps, made ready to run: all that the rest of the engine knows of a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/backend/interpreter.hpp"
#include "ir/plan/plan.hpp"
#include "runtime/cache/digest.hpp"
#include "runtime/cuda/gpu.hpp"
#include "runtime/memory/buffer.hpp"
#include "runtime/system/trace.hpp"

namespace weft::engine {

/// All that a program depends on beyond its plan.
struct Target {
  int device = runtime::on_host;
  int threads = 1;
  bool deterministic = false;
  bool repeats = false;  ///< it will run again and again, which repays more preparation

  bool operator==(const Target&) const = default;
};

/// The memory and numbers of one run. The buffers and the scratch are on the program's device.
struct Bindings {
  std::span<std::byte* const> buffers;     ///< for each of the plan's
  std::span<const std::uint64_t> numbers;  ///< by node
  std::span<const std::int64_t> sizes;     ///< as the plan lists them
  /// All 0; one that fails takes a bad index. On a GPU only a loop's body is given them.
  std::uint64_t* checks;
  std::byte* scratch;
  runtime::cuda::Mailbox* mailbox;           ///< takes the checks' place on a GPU
  std::span<const std::int64_t> counters{};  ///< of the loops around it, the outermost first
  const StopFlag* stop = &never_set;

  /// A loop that was stopped has left its results unset, so nothing more may run.
  void require_no_stop() const {
    if (stop->load(std::memory_order_relaxed) != 0) throw detail::Interrupted("it was interrupted");
  }

  std::uint64_t number(ir::NodeId origin) const {
    return origin >= 0 ? numbers[origin] : counters[ir::depth_of_counter(origin)];
  }
};

class Program {
 public:
  virtual ~Program() = default;

  /// A GPU only queues the work. The CPU fails only if it is interrupted, which makes it safe to
  /// overwrite inputs.
  void run(Bindings bindings) const;

  /// The same kernels, laid out for other sizes that the plan serves. Null if this one will do.
  virtual std::unique_ptr<const Program> resized(std::span<const std::int64_t> sizes) const = 0;

  /// Runs some of the steps, and gives how many kernels that took.
  virtual std::int64_t run_steps(std::size_t first, std::size_t end,
                                 const Bindings& bindings) const = 0;
  /// For the body of a loop: takes all its steps together, if that is faster. Gives false if not.
  /// `first` is for the first step.
  virtual bool run_together(std::int64_t /*steps*/, const Bindings& /*first*/) const {
    return false;
  }
  /// Copy within the device's memory, and from there to the host's.
  virtual void copy(std::byte* to, const std::byte* from, std::size_t bytes) const = 0;
  virtual void read(void* to, const void* from, std::size_t bytes) const = 0;

  std::size_t scratch_bytes = 0;
  runtime::Digest identity;  ///< of all its kernels together

 protected:
  /// The plan outlives it.
  Program(const ir::Plan& plan, int device);

  /// Returns when the steps so far are done.
  virtual void wait() const {}

  /// Writes what every kernel's argument starts with: its buffers, numbers, checks and sizes.
  static std::uint64_t* write_arguments(const ir::Step& step, const Bindings& bindings,
                                        std::uint64_t* next);
  static std::size_t argument_count(const ir::Step& step) {
    return step.buffers.size() + step.numbers.size() + step.checks.size() + step.sizes;
  }

  const ir::Plan& plan_;

 private:
  bool has_loops_;                           ///< in kernels too
  std::vector<runtime::TraceEvent> events_;  ///< for each step, if a timeline is being written
};

}  // namespace weft::engine
