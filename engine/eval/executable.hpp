// A graph that has been planned and compiled, and one run of it.
#pragma once

#include <atomic>
#include <memory>
#include <memory_resource>
#include <optional>
#include <vector>

#include "engine/backend/program.hpp"
#include "engine/eval/pending_checks.hpp"
#include "engine/graph/inline_list.hpp"

namespace weft::engine {

/// What `set_deterministic` last said.
inline constinit std::atomic<bool> wants_determinism = false;

/// The target that the process's settings now call for.
Target current_target(int device);

/// Runs the passes as WEFT_SPECIALISE and WEFT_FUSE ask.
ir::Plan plan_of(ir::Graph graph, int device);

struct Executable {
  /// Where a kernel can be neither found nor compiled and a bundle is loaded, it plans again with
  /// the kernels that are at hand, and then unfused. Throws a CompileError if all fail.
  Executable(ir::Graph graph, Target chosen);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  Target target;
  ir::Plan plan;
  std::unique_ptr<const Program> program;
  /// The scratch starts an arena. If the target repeats, the temporaries are in it too, at these
  /// offsets by buffer.
  std::vector<std::optional<std::size_t>> offsets;
  std::size_t arena_bytes = 0;
};

/// Its user fills in the public members, and then calls `allocate` and `launch`.
class Run {
 public:
  /// `sizes` are for another graph that the plan serves, or empty. They outlive this.
  Run(std::shared_ptr<const Executable> executable, std::pmr::memory_resource* memory,
      std::span<const std::int64_t> sizes = {});

  const ir::Plan& plan() const { return executable_->plan; }

  /// After this, only a GPU can fail.
  void allocate();
  void launch();

  /// The IndexError that belongs to one of the plan's results, if there may be one.
  Failure failure_of(std::size_t result) const noexcept;
  /// The earliest in the graph, where that is known without waiting for a GPU.
  Failure first_failure() const noexcept;

  std::pmr::vector<std::shared_ptr<runtime::Buffer>> buffers;  ///< of the plan; set the inputs'
  std::span<const std::uint64_t> numbers;                      ///< by node
  Sites sites;
  Inherited inherited;

 private:
  std::shared_ptr<const Executable> executable_;
  std::span<const std::int64_t> sizes_;
  std::unique_ptr<const Program> resized_;
  detail::InlineList<std::byte*, 16> addresses_;
  std::optional<runtime::Buffer> arena_;
  std::pmr::vector<std::uint64_t> checks_;
  std::pmr::vector<Failure> failures_;             ///< for each node; empty if there is none
  std::shared_ptr<PendingChecks> pending_checks_;  ///< in their place, on a GPU
};

}  // namespace weft::engine
