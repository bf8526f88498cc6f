// A trace made ready to run: its executable, and where each input of that comes from.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "engine/eval/executable.hpp"
#include "engine/transforms/compile/trace.hpp"

namespace weft::transforms {

/// What a replay depends on beyond its trace.
struct CallOptions {
  engine::Target target;
  std::vector<int> donated;  ///< the arguments whose memory may be overwritten, in order

  bool operator==(const CallOptions&) const = default;
};

/// Evaluates the array arguments, and sees which of them are worth overwriting.
CallOptions prepare(const Trace& trace, std::span<const Operand> arguments);

class Replay {
 public:
  /// Plans, and compiles or loads every kernel. `trace` must outlive it.
  Replay(const Trace& trace, CallOptions chosen);

  /// The evaluated outputs, for prepared arguments. On the CPU it raises the first IndexError; on a
  /// GPU it does not wait, and leaves each in the outputs that it belongs to.
  /// If it throws once it may have overwritten an argument, that raises the error from then on.
  Arrays run(std::span<const Operand> arguments, std::span<const Number> call_numbers) const;

  const CallOptions options;

 private:
  void bind(engine::Run& run, std::span<const Operand> arguments) const;
  void launch(engine::Run& run, std::span<const Operand> arguments) const;

  const Trace& trace_;
  std::shared_ptr<const engine::Executable> executable_;
  engine::Sites sites_;
  std::vector<ir::NodeId> number_arguments_;
  std::vector<std::size_t> results_;  ///< the plan's result for each of the body's outputs
  std::vector<Shape> shapes_;
};

}  // namespace weft::transforms
