// Graphs that are written by hand, for tests of what the CUDA back end makes of them.
#pragma once

#include <string>
#include <vector>

#include "codegen/cuda/generate.hpp"
#include "engine/graph/primitives.hpp"
#include "ir/plan/plan.hpp"

namespace weft::test {

/// A graph whose last node is its output.
class Formula {
 public:
  using Combine = ir::Combine;
  using Extents = ir::Extents;
  using NodeId = ir::NodeId;
  using Op = ir::Op;
  using Primitive = ir::Primitive;

  NodeId input(const Extents& shape, DType dtype = float32) {
    return graph_.add({Primitive::input, dtype, shape});
  }
  NodeId number() { return graph_.add({Primitive::number, float32}); }
  NodeId apply(Op op, const std::vector<NodeId>& operands) {
    const ir::Node& first = graph_[operands[0]];
    return graph_.add({Primitive::elementwise, first.dtype, first.shape, operands, {}, op});
  }
  NodeId transpose(NodeId x) {
    const Extents shape{graph_[x].shape[1], graph_[x].shape[0]};
    return graph_.add({Primitive::view, graph_[x].dtype, shape, {x}, {1, 1, 0, 1, 0, 0}});
  }
  /// All but two of a matrix's rows and columns.
  NodeId window(NodeId x, int top, int left) {
    const Extents shape{graph_[x].shape[0] - 2, graph_[x].shape[1] - 2};
    return graph_.add({Primitive::view, graph_[x].dtype, shape, {x}, {0, 1, 1, 1, top, left}});
  }
  NodeId reduce(Combine combine, NodeId x, int axis) {
    Extents shape = graph_[x].shape;
    shape[axis] = 1;
    return graph_.add(
        {Primitive::reduce, graph_[x].dtype, shape, {x}, {1 << axis}, Op::cast, combine});
  }
  NodeId cumsum(NodeId x, int axis) {
    return graph_.add({Primitive::scan, graph_[x].dtype, graph_[x].shape, {x}, {axis}});
  }
  NodeId scatter(Combine combine, std::int64_t size, std::int64_t updates) {
    const NodeId target = input({size}), values = input({updates}), at = input({updates}, int64);
    return graph_.add(
        {Primitive::scatter, float32, {size}, {target, values, at}, {updates}, Op::cast, combine});
  }

  std::string source(codegen::cuda::Options options = {}) const {
    return codegen::cuda::generate(std::get<ir::Kernel>(plan().steps.back().work), options);
  }
  codegen::cuda::Schedule launches(codegen::cuda::Options options = {}) const {
    const ir::Plan planned = plan();
    const ir::Step& step = planned.steps.back();
    return codegen::cuda::schedule(std::get<ir::Kernel>(step.work),
                                   arguments_of(step, planned.sizes), options);
  }

 private:
  ir::Plan plan() const {
    ir::Graph graph = graph_;
    graph.nodes.back().liveness.output = true;
    return ir::make_plan(graph, ir::Specialisation::by_shape);
  }

  ir::Graph graph_{primitive::rules_of};
};

}  // namespace weft::test
