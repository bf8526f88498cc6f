// The graph of a compiled function, for one signature.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <weft/compile.hpp>

#include "engine/transforms/tracer.hpp"
#include "ir/graph.hpp"

namespace weft::transforms {

struct Trace {
  /// What a node needs that the passes may not see.
  struct Source {
    int argument = ir::none;      ///< that an input or a number stands for
    Array captured{};             ///< any other input
    primitive::CheckSite site{};  ///< of a check
    int place = engine::anywhere;
  };
  struct Output {
    ir::NodeId node;  ///< `none` for an empty array
    Array empty;
  };

  ir::Graph graph;
  std::vector<Source> sources;         ///< by node
  std::vector<std::uint64_t> numbers;  ///< by node
  std::vector<Output> outputs;
  std::vector<std::int64_t> layout;  ///< of the outputs
  std::vector<Fit> fits;
  std::optional<int> device;  ///< that all of it is on, if there is one
};

/// Calls `body` on stand-ins for the arguments. Gives nothing if it captured an array that another
/// transform watches, since that must not be frozen.
std::optional<Trace> trace(const detail::Flat& arguments, const detail::Traces::Body& body);

/// Builds the graph again on these arguments, so that the transforms which watch them see it.
Arrays rebuild(const Trace& trace, std::span<const Operand> arguments);

}  // namespace weft::transforms
