// A function as a graph, which a node or a compiled function can own.
//
// It is made by calling the function on stand-ins. Whatever else the function used is captured, and
// is an operand like any other when the body is applied, so that transforms can follow it.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/graph/tracer.hpp"
#include "engine/graph/walk.hpp"

namespace weft::transforms {

struct Body {
  /// What a node needs that the passes may not see.
  struct Source {
    int argument = ir::none;  ///< that an input stands for, or a number's place in a call's
    int capture = ir::none;   ///< of any other input
    int place = engine::anywhere;
    primitive::CheckSite site{};         ///< of a check
    std::shared_ptr<const Body> body{};  ///< that the node owns in turn
  };

  ir::Graph graph{primitive::rules_of};
  std::vector<Source> sources;         ///< by node
  std::vector<std::uint64_t> numbers;  ///< by node
  std::vector<ir::NodeId> outputs;
  std::size_t captures = 0;
};

struct Closure {
  Body body;
  Arrays captures;
};

/// A tracer that is open while this lives.
class Tracing {
 public:
  Tracing() { ++open_traces; }
  Tracing(const Tracing&) = delete;
  Tracing& operator=(const Tracing&) = delete;
  ~Tracing() { tracer->finish(), --open_traces; }

  /// The graph under the outputs. It captures evaluated arrays, and those that `is_captured` names:
  /// by default, all that do not depend on the stand-ins.
  Closure close(const Arrays& outputs, engine::Walk::Boundary is_captured = {}) const;

  const std::shared_ptr<Tracer> tracer = std::make_shared<Tracer>();
};

/// Builds the body's graph again on these operands, and gives its outputs.
Arrays instantiate(const Body& body, std::span<const Array> captures,
                   std::span<const Operand> arguments);

/// The same for a node's operands, which are the captures and then the arguments.
Arrays instantiate(const Body& body, std::span<const Array> operands);

}  // namespace weft::transforms
