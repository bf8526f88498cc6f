// The body of a compiled function for one signature, and what decides whether it serves a call.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <weft/compile.hpp>

#include "engine/transforms/body.hpp"

namespace weft::transforms {

struct Trace : Closure {
  struct Output {
    int index = ir::none;     ///< among the body's
    int number = ir::none;    ///< the place of a weak number that is traced
    int argument = ir::none;  ///< an array that is given back as it came
    Array fixed{};            ///< if it is none of these: an empty array, or another weak number
  };

  /// Whether the function would make this graph again. Completes the call's numbers if so.
  bool serves(std::vector<Number>& call_numbers) const;

  std::vector<Output> outputs{};
  std::vector<bool> returns{};         ///< by argument, whether it is an output
  std::vector<std::int64_t> layout{};  ///< of the outputs
  /// The output and the axis to which each of the last outputs gives a length.
  std::vector<std::pair<std::size_t, int>> lengths{};
  NumberSteps steps{};
  /// Pending arrays that it captured and that read borrowed memory, and their readings of that.
  /// Each call computes them again, for as long as they would not be fixed in a plain one.
  Arrays pending{}, readings{};
  /// An outer transform follows a capture. That is a variable of the transform's function, which
  /// may hold another array by the next call, so the trace serves only this one.
  bool is_followed = false;
  std::int64_t checked_indices = 0;  ///< by each call, if a bad one raises there
  std::optional<int> device{};       ///< that all of it is on, if there is one
};

/// Calls `function` on stand-ins for the arguments.
Trace trace(const detail::Flat& arguments, const detail::FlatFunction& function);

/// Cuts the outputs to the lengths that are the last of them, and drops those.
void cut_to_lengths(Arrays& outputs, std::span<const std::pair<std::size_t, int>> lengths);

/// A trace that only checks the indices which cost little to compute, or nothing if there are none.
std::optional<Trace> cheap_checks_of(const Trace& trace);

/// Builds the graph again on these arguments, so that the transforms which watch them see it.
Arrays rebuild(const Trace& trace, std::span<const Operand> arguments,
               std::span<const Number> numbers);

}  // namespace weft::transforms
