// A trace made ready to run: its program, and where each of the program's buffers comes from.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/program.hpp"
#include "engine/transforms/trace.hpp"

namespace weft::transforms {

/// What a replay depends on beyond its trace.
struct Circumstances {
  int threads;
  bool deterministic;
  std::vector<bool> donated;  ///< for each argument: whether its memory may be overwritten

  bool operator==(const Circumstances&) const = default;
};

/// Evaluates the array arguments, and sees which of them nothing else refers to.
Circumstances prepare(std::span<Operand> arguments);

class Replay {
 public:
  /// Plans, and compiles or loads every kernel. `trace` must outlive it.
  Replay(const Trace& trace, Circumstances circumstances);

  const Circumstances& circumstances() const { return circumstances_; }

  /// The evaluated outputs, for prepared arguments. Raises the first IndexError.
  Arrays run(std::span<const Operand> arguments) const;

 private:
  static constexpr std::size_t elsewhere = -1;

  void raise_failure(std::span<const std::uint64_t> checks) const;

  const Trace& trace_;
  Circumstances circumstances_;
  engine::Program program_;
  std::vector<ir::NodeId> number_arguments_;
  std::vector<int> output_buffers_;
  /// The temporaries and the scratch share one allocation. Inputs and results are `elsewhere`.
  std::vector<std::size_t> offsets_;
  std::size_t arena_bytes_ = 0;
};

}  // namespace weft::transforms
