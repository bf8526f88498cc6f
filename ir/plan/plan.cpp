#include "ir/plan/plan.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ir/fusion/in_place.hpp"
#include "ir/fusion/loop_kernel.hpp"
#include "ir/fusion/siblings.hpp"
#include "ir/kernel/print.hpp"
#include "ir/kernel/verify.hpp"
#include "ir/passes/inspect.hpp"
#include "ir/passes/keep.hpp"
#include "ir/passes/trim.hpp"
#include "ir/passes/unfuse.hpp"
#include "ir/plan/listings.hpp"

namespace weft::ir {
namespace {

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

std::string print(const Plan& plan) {
  std::string text;
  for (const Step& step : plan.steps) {
    if (const auto* kernel = std::get_if<Kernel>(&step.work)) {
      text += ir::print(*kernel);
    } else if (const auto* loop = std::get_if<Loop>(&step.work)) {
      text += ir::print(*loop);
    } else {
      text += std::get<Call>(step.work).name + "\n";
    }
    text += fmt::format("  with buffers {} and sizes {}\n", step.buffers,
                        arguments_of(step, plan.sizes));
  }
  return text;
}

/// For each check under the graph in order, its number, given that of each simplified node's first.
template <class Numbers>
std::vector<int> list_checks(const Graph& given, const std::vector<NodeId>& image,
                             Numbers numbers_of) {
  std::vector<int> checks;
  for (NodeId id = 0; id < given.size(); ++id) {
    const std::size_t count = checks.size() + count_checks(given[id]);
    if (count > checks.size() && image[id] != none)
      std::ranges::copy(numbers_of(image[id]), std::back_inserter(checks));
    checks.resize(count, none);
  }
  return checks;
}

/// A new output with the value of `id`.
NodeId add_output(Graph& graph, NodeId id, Primitive kind = Primitive::reshape) {
  return graph.add({.kind = kind,
                    .dtype = graph[id].dtype,
                    .shape = graph[id].shape,
                    .operands = {id},
                    .liveness = {.output = true, .live_out = true}});
}

/// Plans one graph: the outermost, or the body of a loop inside `depth - 1` others.
class Planner {
 public:
  Planner(Specialisation how, std::string* log, const IsAtHand& is_at_hand, bool for_gpu, int depth)
      : how_(how), log_(log), is_at_hand_(is_at_hand), for_gpu_(for_gpu), depth_(depth) {}

  /// Runs the passes. With a recorder, the plan gets its formulas.
  Plan run(Graph graph, const Recorder* recorder = nullptr) {
    keep_values(graph);
    after("keep", graph);
    Simplified simplified = simplify(graph);
    verify(simplified.graph);
    after("simplify", simplified.graph);

    const bool fuses = how_ != Specialisation::unfused;
    if (fuses) trim(graph, simplified);
    Fusion fusion = fuses ? fuse(simplified.graph) : unfuse(simplified);
    if (!fuses) after("unfuse", simplified.graph);
    after("fuse", fusion);
    if (fuses) join_siblings(simplified.graph, fusion);
    after("siblings", fusion);
    if (fuses) run_readers_first(simplified.graph, fusion.clusters);
    after("order", fusion);
    if (fuses && is_at_hand_) {
      unfuse_some(simplified.graph, fusion,
                  [&](const Cluster& x) { return !form_of(x.lowered.kernel, depth_ > 0); });
    }
    Memory memory = plan_memory(graph, simplified, fusion);
    after("memory", memory);

    for (const Buffer& buffer : memory.buffers) sizes_.push_back(buffer.bytes);
    for (std::size_t k = 0; k < fusion.clusters.size(); ++k) {
      if (!memory.idle[k]) add_steps(simplified.graph, std::move(fusion.clusters[k]), memory);
    }
    plan_.sizes = guesses(sizes_);
    if (recorder != nullptr) plan_.formulas = recorder->finish(sizes_);
    after("specialise", plan_);

    plan_.check_of = list_checks(graph, simplified.image, [&](NodeId id) { return checks_[id]; });
    plan_.given = std::move(graph);
    plan_.simplified = std::move(simplified.graph);
    plan_.cuts = std::move(fusion.cuts.reasons);
    plan_.buffers = std::move(memory.buffers);
    plan_.results = std::move(memory.results);
    return std::move(plan_);
  }

  void after(std::string_view pass, const auto& result) const {
    if (log_ != nullptr)
      *log_ += fmt::format("== {}{}\n{}", pass,
                           depth_ > 0 ? fmt::format(", at depth {}", depth_) : "", print(result));
  }

 private:
  /// Nothing if no form of the kernel is at hand.
  std::optional<Specialisation> form_of(const Kernel& kernel, bool repeats) const {
    using enum Specialisation;
    if (!is_at_hand_ || how_ == unfused) return how_;
    for (const Specialisation how : {by_shape, short_only, any_size}) {
      Step step{kernel};
      specialise(std::get<Kernel>(step.work), how, repeats);
      if (how >= how_ && is_at_hand_(step)) return how;
    }
    return {};
  }

  void add_steps(const Graph& graph, Cluster cluster, const Memory& memory) {
    const NodeId root = cluster.roots[0];
    Step step{.work = {}, .stores = cluster.roots};
    for (const NodeId id : cluster.lowered.buffers) step.buffers.push_back(memory.buffer_of[id]);
    if (is_generated(graph, cluster)) {
      for (const Use& use : cluster.lowered.uses) step.fuses.push_back(use.node);
      const Specialisation how = cluster.is_unfused
                                     ? Specialisation::unfused
                                     : form_of(cluster.lowered.kernel, depth_ > 0).value_or(how_);
      add_kernel(std::move(step), graph, std::move(cluster.lowered), checks_, how, depth_ > 0);
    } else if (graph[root].kind == Primitive::loop) {
      step.buffers.pop_back();
      checks_[root] = add_loop(graph[root], std::move(step));
    } else {
      const Call& call = step.work.emplace<Call>(call_of(graph, graph[root]));
      step.buffers.resize(call.buffers.size());
      plan_.steps.push_back(std::move(step));
    }
  }

  /// By node, the numbers among the plan's checks of those that it is or holds.
  using Checks = std::map<NodeId, std::vector<int>>;

  void add_kernel(Step step, const Graph& graph, Lowered lowered, Checks& checks,
                  Specialisation how, bool repeats) {
    for (const NodeId id : lowered.numbers) step.numbers.push_back(graph[id].origin);
    for (const NodeId id : lowered.checks) {
      if (checks[id].empty()) checks[id] = {plan_.checks++};
      step.checks.push_back(checks[id][0]);
    }
    const Extents arguments = specialise(lowered.kernel, how, repeats);
    step.first_size = sizes_.size();
    step.sizes = arguments.size();
    sizes_.insert(sizes_.end(), arguments.begin(), arguments.end());
    verify(lowered.kernel);
    step.work = std::move(lowered.kernel);
    plan_.steps.push_back(std::move(step));
  }

  /// Gives the numbers of its checks.
  std::vector<int> add_loop(const Node& node, Step step) {
    LoopBody body = *node.body;
    body.graph[body.counter].kind = Primitive::number;
    body.graph[body.counter].origin = counter_origin(depth_);
    for (std::size_t k = 0; k < body.outputs.size(); ++k)
      body.graph[body.state(k)].liveness.reusable = true;
    if (how_ != Specialisation::unfused) {
      if (std::optional<std::vector<int>> checks = add_loop_kernels(node, body, step))
        return std::move(*checks);
    }

    Loop loop{.body = {},
              .tests = node.test() != LoopTest::none,
              .depth = depth_,
              .is_specialised = how_ == Specialisation::by_shape};
    std::vector<int> results;
    loop.body = std::make_shared<const Plan>(plan_body(body, results));
    bind_buffers(loop, body, loop.body->buffers, results);

    std::set<NodeId> numbers{loop.steps_number};
    for (const Step& inner : loop.body->steps)
      numbers.insert(inner.numbers.begin(), inner.numbers.end());
    numbers.erase(none), numbers.erase(counter_origin(depth_));
    step.numbers.assign(numbers.begin(), numbers.end());
    std::vector<int> checks = loop.body->check_of;
    for (int& check : checks) check += check == none ? 0 : plan_.checks;
    for (int k = 0; k < loop.body->checks; ++k) step.checks.push_back(plan_.checks++);
    step.work = std::move(loop);
    if (is_at_hand_ && !is_at_hand_(step)) std::get<Loop>(step.work).is_specialised = false;
    plan_.steps.push_back(std::move(step));
    return checks;
  }

  /// Also gives a buffer of its own for each state's next value.
  Plan plan_body(const LoopBody& body, std::vector<int>& results) const {
    for (std::vector kinds(body.outputs.size(), Primitive::reshape);;) {
      Graph graph = body.graph;
      for (std::size_t k = 0; k < kinds.size(); ++k) add_output(graph, body.outputs[k], kinds[k]);
      Plan plan = Planner(how_, log_, is_at_hand_, for_gpu_, depth_ + 1).run(std::move(graph));
      results.clear();
      for (std::size_t k = 0; k < kinds.size(); ++k) {
        const int buffer =
            std::ranges::find(plan.results, body.graph.size() + k, &Result::node)->buffer;
        if (std::ranges::count(results, buffer) > 0) {
          kinds[k] = Primitive::copy;
        } else {
          results.push_back(buffer);
        }
      }
      if (results.size() == kinds.size()) return plan;
    }
  }

  /// Nothing if the loop does not go into a kernel.
  std::optional<std::vector<int>> add_loop_kernels(const Node& node, const LoopBody& given,
                                                   const Step& step) {
    Graph graph = given.graph;
    LoopBody body = given;
    for (NodeId& id : body.outputs) id = add_output(graph, id);
    for (const NodeId id : given.parameters) add_output(graph, id);
    add_output(graph, given.counter), add_output(graph, given.steps);
    auto [simplified, image] = simplify(graph);
    body.graph = std::move(simplified);
    for (std::vector<NodeId>* ids : {&body.outputs, &body.parameters}) {
      for (NodeId& id : *ids) id = image[id];
    }
    body.counter = image[body.counter], body.steps = image[body.steps];

    std::vector<Lowered> kernels = lower_loop(body, node.most_steps(), node.test());
    const auto has_form = [&](const Lowered& x) { return form_of(x.kernel, true).has_value(); };
    if (kernels.empty() || !std::ranges::all_of(kernels, has_form)) return {};
    const auto fits = [](const Lowered& x) { return fits_gpu_registers(x.kernel); };
    if (for_gpu_ && !std::ranges::all_of(kernels, fits)) return {};
    after("loop", body.graph);
    Checks checks;
    for (Lowered& lowered : kernels) {
      Step own{.work = {}, .stores = step.stores};
      for (const NodeId id : lowered.buffers)
        own.buffers.push_back(
            step.buffers[std::ranges::find(body.parameters, id) - body.parameters.begin()]);
      const Specialisation how = form_of(lowered.kernel, true).value_or(how_);
      add_kernel(std::move(own), body.graph, std::move(lowered), checks, how, true);
    }
    return list_checks(given.graph, image, [&](NodeId id) { return checks[id]; });
  }

  const Specialisation how_;
  std::string* const log_;
  const IsAtHand& is_at_hand_;
  const bool for_gpu_;
  const int depth_;
  Plan plan_{};
  Extents sizes_;
  Checks checks_;
};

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

Plan make_plan(Graph graph, Specialisation how, std::string* log, const IsAtHand& is_at_hand) {
  Planner planner(how, log, is_at_hand, graph.for_gpu, 0);
  verify(graph);
  planner.after("input", graph);
  if (how == Specialisation::unfused) graph.variables.clear();
  Recorder recorder(graph.variables.empty() ? 0 : std::ranges::max(graph.variables) + 1);
  follow_variables(graph, recorder);
  return planner.run(std::move(graph), &recorder);
}

void for_each_step(const Plan& plan, const std::function<void(const Step&)>& visit) {
  for (const Step& step : plan.steps) {
    visit(step);
    if (const auto* loop = std::get_if<Loop>(&step.work)) for_each_step(*loop->body, visit);
  }
}

std::string print(const Loop& loop) {
  std::string text =
      fmt::format("loop at depth {} for operand {} or number {}{}, of bytes {} from operands {}\n",
                  loop.depth, loop.steps_operand, loop.steps_number,
                  loop.tests ? " with a test" : "", loop.bytes, loop.operands);
  for (const auto& [operand, from, to, dtype] : loop.carries)
    text += fmt::format("  carries {} operand {} from buffer {} to {}\n", name_of(dtype), operand,
                        from, to);
  for (const Step& step : loop.body->steps)
    text += fmt::format("  passes numbers {} and checks {}\n", step.numbers, step.checks);
  return text + print(*loop.body) + "end of loop\n";
}

}  // namespace weft::ir
