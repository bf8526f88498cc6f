// A trace made ready to run: its program, and where each of the program's buffers comes from.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "engine/backend/program.hpp"
#include "engine/eval/pending_checks.hpp"
#include "engine/transforms/compile/trace.hpp"

namespace weft::transforms {

/// What a replay depends on beyond its trace.
struct Circumstances {
  int threads;
  bool deterministic;
  std::vector<bool> donated;  ///< for each argument: whether its memory may be overwritten

  bool operator==(const Circumstances&) const = default;
};

/// Evaluates the array arguments, and sees which of them are worth overwriting.
Circumstances prepare(const Trace& trace, std::span<const Operand> arguments);

class Replay {
 public:
  /// Plans, and compiles or loads every kernel. `trace` must outlive it.
  Replay(const Trace& trace, Circumstances circumstances);

  /// The evaluated outputs, for prepared arguments. On the CPU it raises the first IndexError; on a
  /// GPU it does not wait, and leaves each in the outputs that it belongs to.
  /// If it throws once it may have overwritten an argument, that raises the error from then on.
  Arrays run(std::span<const Operand> arguments, std::span<const Number> call_numbers) const;

  const Circumstances& circumstances() const { return circumstances_; }

 private:
  static constexpr std::size_t elsewhere = -1;

  std::shared_ptr<engine::PendingChecks> open_pending_checks(
      std::span<const Operand> arguments) const;
  void launch(const engine::Bindings& bindings, std::span<const Operand> arguments) const;
  void raise_failure(std::span<const std::uint64_t> checks) const;

  const Trace& trace_;
  Circumstances circumstances_;
  std::shared_ptr<const engine::Program> program_;
  engine::Sites sites_;
  std::vector<ir::NodeId> number_arguments_;
  std::vector<std::size_t> output_results_;  ///< among the plan's results
  /// The temporaries and the scratch share one allocation. Inputs and results are `elsewhere`.
  std::vector<std::size_t> offsets_;
  std::size_t arena_bytes_ = 0;
};

}  // namespace weft::transforms
