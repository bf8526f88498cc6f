#include "engine/transforms/compile/replay.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <memory_resource>
#include <utility>

#include "engine/eval/evaluate.hpp"
#include "engine/eval/evaluation.hpp"
#include "engine/graph/weak.hpp"
#include "engine/operands/convert.hpp"

namespace weft::transforms {
namespace {

using detail::Access;

ir::Graph graph_of(const Body& body, const std::vector<bool>& donated) {
  ir::Graph graph = body.graph;
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    const int argument = body.sources[id].argument;
    graph[id].liveness.reusable =
        graph[id].kind == ir::Primitive::input && argument != ir::none && donated[argument];
  }
  return graph;
}

}  // namespace

CallOptions prepare(const Trace& trace, std::span<const Operand> arguments) {
  std::vector<Node*> pending;
  for (const Operand& argument : arguments) {
    Node& node = Handle::node(Access::array(argument));
    if (!node.weak && !node.loan && !node.evaluated.load(std::memory_order_acquire))
      pending.push_back(&node);
  }
  engine::compute(pending);

  CallOptions result{engine::current_target(*trace.device), {}};
  result.target.repeats = true;
  result.donated.reserve(arguments.size());
  for (const Operand& argument : arguments) {
    const Node& node = Handle::node(Access::array(argument));
    // Indices are checked once more before an argument is overwritten, which must cost less.
    result.donated.push_back(node.bytes() > 8 * trace.checked_indices && !node.weak && !node.loan &&
                             node.references.load(std::memory_order_acquire) == 1 &&
                             !node.buffer->borrowed() && node.buffer.use_count() == 1);
  }
  return result;
}

Replay::Replay(const Trace& trace, CallOptions chosen)
    : options(std::move(chosen)),
      trace_(trace),
      executable_(std::make_shared<engine::Executable>(graph_of(trace.body, options.donated),
                                                       options.target)) {
  const Body& body = trace.body;
  const ir::Plan& plan = executable_->plan;
  for (ir::NodeId id = 0; id < body.graph.size(); ++id) {
    if (body.graph[id].kind == ir::Primitive::number && body.sources[id].argument != ir::none)
      number_arguments_.push_back(id);
    if (plan.check_of[id] != ir::none) sites_.emplace_back(id, body.sources[id].site);
  }
  for (const ir::NodeId id : body.outputs)
    results_.push_back(std::ranges::find(plan.results, id, &ir::Result::node) -
                       plan.results.begin());
}

Arrays Replay::run(std::span<const Operand> arguments, std::span<const Number> call_numbers) const {
  std::array<std::byte, 1024> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size(),
                                             std::pmr::new_delete_resource());
  engine::Run run(executable_, &memory);
  bind(run, arguments, call_numbers);
  run.allocate();
  launch(run, arguments);

  Arrays outputs;
  outputs.reserve(trace_.outputs.size());
  for (const auto& [index, number, fixed] : trace_.outputs) {
    if (index == ir::none) {
      outputs.push_back(number == ir::none ? fixed : detail::as_array(call_numbers[number]));
      continue;
    }
    const auto [id, buffer] = run.plan().results[results_[index]];
    const ir::Node& node = trace_.body.graph[id];
    outputs.push_back(primitive::input(run.buffers[buffer], node.shape, node.dtype));
    Handle::node(outputs.back()).failure = run.failure_of(results_[index]);
  }
  return outputs;
}

void Replay::bind(engine::Run& run, std::span<const Operand> arguments,
                  std::span<const Number> call_numbers) const {
  const Body& body = trace_.body;
  run.numbers.assign(body.numbers.begin(), body.numbers.end());
  for (const ir::NodeId id : number_arguments_)
    run.numbers[id] = ops::to_bits(call_numbers[body.sources[id].argument], body.graph[id].dtype);
  run.sites = sites_;
  for (const Operand& argument : arguments) {
    const engine::Failure& failure = Handle::node(Access::array(argument)).failure;
    if (failure && trace_.device == runtime::on_host) engine::raise(failure);
  }
  for (std::size_t k = 0; k < run.buffers.size(); ++k) {
    const ir::NodeId id = run.plan().buffers[k].input;
    if (id == ir::none) continue;
    const Body::Source& source = body.sources[id];
    const Array& x = source.argument == ir::none ? trace_.captures[source.capture]
                                                 : Access::array(arguments[source.argument]);
    const Node& node = Handle::node(x);
    run.buffers[k] = node.buffer ? node.buffer : engine::stored(x);
    if (node.failure) run.inherited.emplace_back(id, node.failure);
  }
}

void Replay::launch(engine::Run& run, std::span<const Operand> arguments) const try {
  run.launch();
  if (const engine::Failure failure = run.first_failure()) engine::raise(failure);
} catch (const std::exception& error) {
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    if (options.donated[k])
      Handle::node(Access::array(arguments[k])).failure = engine::lost_to(error);
  }
  throw;
}

}  // namespace weft::transforms
