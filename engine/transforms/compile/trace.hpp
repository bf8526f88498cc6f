// The graph of a compiled function, for one signature.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <weft/compile.hpp>

#include "engine/graph/tracer.hpp"
#include "ir/graph/graph.hpp"

namespace weft::transforms {

struct Trace {
  /// What a node needs that the passes may not see.
  struct Source {
    int argument = ir::none;      ///< that an input stands for, or a number's place in a call's
    Array captured{};             ///< any other input
    primitive::CheckSite site{};  ///< of a check
    int place = engine::anywhere;
  };
  struct Output {
    ir::NodeId node = ir::none;
    int number = ir::none;  ///< the place of a weak number that is traced
    Array fixed{};          ///< if it is neither: an empty array, or another weak number
  };

  /// Whether the function would make this graph again. Completes the call's numbers if so.
  bool serves(std::vector<Number>& call_numbers) const;

  ir::Graph graph;
  std::vector<Source> sources;         ///< by node
  std::vector<std::uint64_t> numbers;  ///< by node
  std::vector<Output> outputs;
  std::vector<std::int64_t> layout;  ///< of the outputs
  NumberSteps steps;
  /// Pending arrays that it captured and that read borrowed memory, and their readings of that.
  /// Each call computes them again, for as long as they would not be fixed in a plain one.
  Arrays pending, readings;
  std::int64_t checked_indices = 0;  ///< by each call, if a bad one raises there
  std::optional<int> device;         ///< that all of it is on, if there is one
};

/// Calls `body` on stand-ins for the arguments. Gives nothing if it captured an array that another
/// transform watches, since that must not be frozen.
std::optional<Trace> trace(const detail::Flat& arguments, const detail::Traces::Body& body);

/// A trace that only checks the indices which cost little to compute, or nothing if there are none.
std::optional<Trace> cheap_checks_of(const Trace& trace);

/// Builds the graph again on these arguments, so that the transforms which watch them see it.
Arrays rebuild(const Trace& trace, std::span<const Operand> arguments,
               std::span<const Number> numbers);

}  // namespace weft::transforms
