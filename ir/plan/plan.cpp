#include "ir/plan/plan.hpp"

#include <algorithm>
#include <utility>

#include "ir/fusion/fuse.hpp"
#include "ir/fusion/siblings.hpp"
#include "ir/kernel/verify.hpp"
#include "ir/passes/keep.hpp"
#include "ir/passes/memory.hpp"
#include "ir/passes/simplify.hpp"
#include "ir/passes/unfuse.hpp"

namespace weft::ir {
namespace {

Sort sort_of(const Graph& graph, const Node& node) {
  const std::int64_t length = node.shape.back();
  return {graph[node.operands[0]].dtype, node.size() / length, length, node.attributes[0] != 0};
}

Step make_step(const Graph& graph, Cluster cluster, const Memory& memory, Specialisation how) {
  Step step;
  for (const NodeId id : cluster.lowered.buffers) step.buffers.push_back(memory.buffer_of[id]);
  for (const NodeId id : cluster.lowered.numbers) step.numbers.push_back(graph[id].origin);
  for (const Use& use : cluster.lowered.uses) step.fuses.push_back(use.node);
  step.checks = cluster.lowered.checks;
  step.stores = cluster.roots;
  if (is_generated(graph, cluster)) {
    step.sizes = specialise(cluster.lowered.kernel, how);
    verify(cluster.lowered.kernel);
    step.work = std::move(cluster.lowered.kernel);
  } else if (const Node& root = graph[cluster.roots[0]]; root.kind == Primitive::matmul) {
    step.work = matmul_of(graph, root);
  } else {
    step.work = sort_of(graph, root);
  }
  return step;
}

/// Replaces the check nodes that the steps name by numbers from 0.
void number_checks(Plan& plan, const std::vector<NodeId>& image) {
  std::vector<int> numbered(plan.simplified.size(), none);
  for (Step& step : plan.steps) {
    for (int& check : step.checks) {
      if (numbered[check] == none) numbered[check] = plan.checks++;
      check = numbered[check];
    }
  }
  for (NodeId id = 0; id < plan.given.size(); ++id) {
    const bool checks = plan.given[id].kind == Primitive::check && image[id] != none;
    plan.check_of.push_back(checks ? numbered[image[id]] : none);
  }
}

}  // namespace

std::vector<std::int64_t> bytes_of(const Plan& plan, const Step& step) {
  std::vector<std::int64_t> bytes;
  for (const int buffer : step.buffers) bytes.push_back(plan.buffers[buffer].bytes);
  return bytes;
}

Plan make_plan(Graph graph, Specialisation how) {
  verify(graph);
  keep_values(graph);
  Simplified simplified = simplify(graph);
  verify(simplified.graph);
  const bool fuses = how != Specialisation::unfused;
  Fusion fusion = fuses ? fuse(simplified.graph) : unfuse(simplified);
  if (fuses) join_siblings(simplified.graph, fusion);
  Memory memory = plan_memory(graph, simplified, fusion);

  Plan plan;
  for (std::size_t k = 0; k < fusion.clusters.size(); ++k) {
    if (memory.idle[k]) continue;
    plan.steps.push_back(make_step(simplified.graph, std::move(fusion.clusters[k]), memory, how));
  }
  plan.given = std::move(graph);
  plan.simplified = std::move(simplified.graph);
  plan.cuts = std::move(fusion.cuts.reasons);
  plan.buffers = std::move(memory.buffers);
  plan.results = std::move(memory.results);
  number_checks(plan, simplified.image);
  return plan;
}

}  // namespace weft::ir
