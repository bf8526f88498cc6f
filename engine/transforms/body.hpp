// A function as a graph, which a node or a compiled function can own.
//
// It is made by calling the function on stand-ins. Whatever else the function used is captured, and
// is an operand like any other when the body is applied, so that transforms can follow it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/graph/body.hpp"
#include "engine/graph/tracer.hpp"
#include "engine/graph/walk.hpp"

namespace weft::transforms {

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

/// The checks that a node of the body is, or has in its own.
std::span<const primitive::CheckSite> sites_of(const Body& body, ir::NodeId id);

/// The input that stands for an argument, or `none` if the body has no use for it.
ir::NodeId node_of_argument(const Body& body, std::size_t argument);

/// Builds one node on these operands: all of its results, if it has several.
Arrays build_node(const Body& body, ir::NodeId id, std::span<const Array> operands);

/// A body's graph as it is built again, in whole or in part.
class Instance {
 public:
  Instance(const Body& body, std::span<const Array> captures);
  explicit Instance(const Closure& closure) : Instance(closure.body, closure.captures) {}

  /// Has this array stand for a node, which need not be an input. `none` is passed over.
  void bind(ir::NodeId id, const Array& x);
  void bind_arguments(std::span<const Array> arguments, std::size_t first = 0);

  /// Builds what is missing for these nodes.
  Arrays build(std::span<const ir::NodeId> wanted);

 private:
  const Body& body_;
  std::vector<Arrays> made_;  ///< by node
};

/// Builds the body's graph again on these operands, and gives its outputs.
Arrays instantiate(const Body& body, std::span<const Array> captures,
                   std::span<const Operand> arguments);

/// The same for a node's operands, which are the captures and then the arguments.
Arrays instantiate(const Body& body, std::span<const Array> operands);

}  // namespace weft::transforms
