// A plan's steps, made ready to run: all that the rest of the engine knows of a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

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
  std::span<std::uint64_t> checks;         ///< all 0; one that fails takes a bad index
  std::byte* scratch;
  runtime::cuda::Mailbox* mailbox;  ///< takes the checks' place on a GPU
};

class Program {
 public:
  virtual ~Program() = default;

  /// A GPU only queues the work. The CPU cannot fail, which makes it safe to overwrite inputs.
  void run(const Bindings& bindings) const;

  /// The same kernels, laid out for other sizes that the plan serves. Null if this one will do.
  virtual std::unique_ptr<const Program> resized(std::span<const std::int64_t> sizes) const = 0;

  std::size_t scratch_bytes = 0;
  runtime::Digest identity;  ///< of all its kernels together

 protected:
  /// The plan outlives it.
  Program(const ir::Plan& plan, int device);

  virtual void run_steps(std::size_t first, std::size_t end, const Bindings& bindings) const = 0;
  /// Returns when the steps so far are done.
  virtual void wait() const {}

  /// Writes what every kernel's argument starts with: its buffers, numbers, checks and sizes.
  static std::uint64_t* write_arguments(const ir::Step& step, const Bindings& bindings,
                                        const void* checks, std::uint64_t* next);
  static std::size_t argument_count(const ir::Step& step) {
    return step.buffers.size() + step.numbers.size() + step.checks.size() + step.sizes;
  }

  const ir::Plan& plan_;

 private:
  std::vector<runtime::TraceEvent> events_;  ///< for each step, if a timeline is being written
};

}  // namespace weft::engine
