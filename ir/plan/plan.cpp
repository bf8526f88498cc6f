#include "ir/plan/plan.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ir/fusion/in_place.hpp"
#include "ir/fusion/siblings.hpp"
#include "ir/kernel/print.hpp"
#include "ir/kernel/verify.hpp"
#include "ir/passes/inspect.hpp"
#include "ir/passes/keep.hpp"
#include "ir/passes/unfuse.hpp"

namespace weft::ir {
namespace {

/// What each cluster stores, what it computes on the way, and why it ends there.
std::string print(const Fusion& fusion) {
  std::string text;
  for (const Cluster& cluster : fusion.clusters) {
    std::set<NodeId> fused;
    for (const Use& use : cluster.lowered.uses) fused.insert(use.node);
    fused.insert(cluster.roots.begin(), cluster.roots.end());
    text += fmt::format("  computes n{}\n", fmt::join(fused, " n"));
    for (const NodeId root : cluster.roots)
      text += fmt::format("    stores n{}: {}\n", root, describe(fusion.cuts.reasons[root]));
  }
  return text;
}

std::string print(const Memory& memory) {
  std::string text;
  for (NodeId id = 0; id < std::ssize(memory.buffer_of); ++id) {
    if (const int buffer = memory.buffer_of[id]; buffer != none)
      text += fmt::format("  n{}: buffer {}, {} bytes\n", id, buffer,
                          memory.buffers[buffer].bytes.guess());
  }
  return text;
}

std::string print(const Plan& plan) {
  std::string text;
  for (const Step& step : plan.steps) {
    const auto* kernel = std::get_if<Kernel>(&step.work);
    text += kernel != nullptr ? ir::print(*kernel) : std::get<Call>(step.work).name + "\n";
    text += fmt::format("  with buffers {} and sizes {}\n", step.buffers,
                        arguments_of(step, plan.sizes));
  }
  return text;
}

/// Gives the graph's numbers their formulas, and takes away any that an earlier plan gave them.
void follow_variables(Graph& graph, Recorder& recorder) {
  auto variable = graph.variables.begin();
  const auto follow = [&](Dim& number) {
    const int which = graph.variables.empty() ? none : *variable++;
    number = which == none ? Dim(number.guess()) : recorder.variable(number.guess(), which);
  };
  for (Node& node : graph.nodes) {
    std::ranges::for_each(node.shape, follow);
    std::ranges::for_each(node.attributes, follow);
    // The passes go by guesses of what things cost, so each extent is kept near its guess.
    for (Dim& extent : node.shape) {
      if (extent == 1) extent = 1;  // an axis that is not there
      for (std::int64_t bound = 128; extent.varies() && extent >= bound;) bound *= 16;
    }
  }
}

Step make_step(const Graph& graph, Cluster cluster, const Memory& memory, Specialisation how,
               Extents& sizes) {
  Step step;
  for (const NodeId id : cluster.lowered.buffers) step.buffers.push_back(memory.buffer_of[id]);
  for (const NodeId id : cluster.lowered.numbers) step.numbers.push_back(graph[id].origin);
  for (const Use& use : cluster.lowered.uses) step.fuses.push_back(use.node);
  step.checks = cluster.lowered.checks;
  step.stores = cluster.roots;
  if (is_generated(graph, cluster)) {
    const Extents arguments = specialise(cluster.lowered.kernel, how);
    step.first_size = sizes.size();
    step.sizes = arguments.size();
    sizes.insert(sizes.end(), arguments.begin(), arguments.end());
    verify(cluster.lowered.kernel);
    step.work = std::move(cluster.lowered.kernel);
  } else {
    const Call& call = step.work.emplace<Call>(call_of(graph, graph[cluster.roots[0]]));
    step.buffers.resize(call.buffers.size());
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

Call call_of(const Graph& graph, const Node& node) {
  const Rules& routine = graph.rules_of(node);
  Call call{&routine, routine.label(node), pinned(node.parameters()), {}};
  for (const NodeId id : node.operands)
    call.buffers.push_back({graph[id].dtype, pinned(graph[id].shape)});
  if (node.slots() == 0) call.buffers.push_back({node.dtype, pinned(node.shape)});
  return call;
}

std::vector<std::int64_t> bytes_of(const Step& step, std::span<const std::int64_t> sizes) {
  std::vector<std::int64_t> bytes;
  for (const int buffer : step.buffers) bytes.push_back(sizes[buffer]);
  return bytes;
}

Plan make_plan(Graph graph, Specialisation how, std::string* log) {
  const auto after = [log](std::string_view pass, const auto& result) {
    if (log != nullptr) *log += fmt::format("== {}\n{}", pass, print(result));
  };
  verify(graph);
  after("input", graph);
  if (how == Specialisation::unfused) graph.variables.clear();
  Recorder recorder(graph.variables.empty() ? 0 : std::ranges::max(graph.variables) + 1);
  follow_variables(graph, recorder);

  keep_values(graph);
  after("keep", graph);

  Simplified simplified = simplify(graph);
  verify(simplified.graph);
  after("simplify", simplified.graph);

  const bool fuses = how != Specialisation::unfused;
  Fusion fusion = fuses ? fuse(simplified.graph) : unfuse(simplified);
  if (!fuses) after("unfuse", simplified.graph);
  after("fuse", fusion);

  if (fuses) join_siblings(simplified.graph, fusion);
  after("siblings", fusion);

  if (fuses) run_readers_first(simplified.graph, fusion.clusters);
  after("order", fusion);

  Memory memory = plan_memory(graph, simplified, fusion);
  after("memory", memory);

  Plan plan{};
  Extents sizes;
  for (const Buffer& buffer : memory.buffers) sizes.push_back(buffer.bytes);
  for (std::size_t k = 0; k < fusion.clusters.size(); ++k) {
    if (memory.idle[k]) continue;
    plan.steps.push_back(
        make_step(simplified.graph, std::move(fusion.clusters[k]), memory, how, sizes));
  }
  plan.sizes = guesses(sizes);
  plan.formulas = recorder.finish(sizes);
  after("specialise", plan);

  plan.given = std::move(graph);
  plan.simplified = std::move(simplified.graph);
  plan.cuts = std::move(fusion.cuts.reasons);
  plan.buffers = std::move(memory.buffers);
  plan.results = std::move(memory.results);
  number_checks(plan, simplified.image);
  return plan;
}

}  // namespace weft::ir
