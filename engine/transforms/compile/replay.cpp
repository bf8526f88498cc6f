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

ir::Graph graph_of(const Body& body, const std::vector<int>& donated) {
  ir::Graph graph = body.graph;
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    const int argument = body.sources[id].argument;
    graph[id].liveness.reusable =
        graph[id].kind == ir::Primitive::input && std::ranges::binary_search(donated, argument);
  }
  return graph;
}

/// A result does not follow borrowed memory.
Array as_result(const Array& argument) {
  const Node& node = Handle::node(argument);
  return node.loan || node.buffer->borrowed() ? argument.copy() : argument;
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
  for (int k = 0; k < std::ssize(arguments); ++k) {
    const Node& node = Handle::node(Access::array(arguments[k]));
    // Indices are checked once more before an argument is overwritten, which must cost less.
    if (node.references.load(std::memory_order_acquire) == 1 && !trace.returns[k] &&
        node.bytes() > 8 * trace.checked_indices && !node.weak && !node.loan &&
        !node.buffer->borrowed() && node.buffer.use_count() == 1) {
      result.donated.push_back(k);
    }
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
    for (const primitive::CheckSite& site : sites_of(body, id)) sites_.emplace_back(id, site);
  }
  std::vector<std::size_t> result_of(body.graph.size());
  for (std::size_t k = 0; k < plan.results.size(); ++k) result_of[plan.results[k].node] = k;
  for (const ir::NodeId id : body.outputs) {
    results_.push_back(result_of[id]);
    shapes_.emplace_back(ir::pinned(body.graph[id].shape));
  }
}

Arrays Replay::run(std::span<const Operand> arguments, std::span<const Number> call_numbers) const {
  std::array<std::byte, 1024> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size(),
                                             std::pmr::new_delete_resource());
  engine::Run run(executable_, &memory);
  const Body& body = trace_.body;
  std::pmr::vector<std::uint64_t> numbers(&memory);
  if (!number_arguments_.empty()) numbers.assign(body.numbers.begin(), body.numbers.end());
  for (const ir::NodeId id : number_arguments_)
    numbers[id] = ops::to_bits(call_numbers[body.sources[id].argument], body.graph[id].dtype);
  run.numbers = numbers.empty() ? std::span(body.numbers) : numbers;
  bind(run, arguments);
  run.allocate();
  launch(run, arguments);

  Arrays outputs;
  outputs.reserve(trace_.outputs.size());
  for (const auto& [index, number, argument, fixed] : trace_.outputs) {
    if (argument != ir::none) {
      outputs.push_back(as_result(Access::array(arguments[argument])));
      continue;
    }
    if (index == ir::none) {
      outputs.push_back(number == ir::none ? fixed : detail::as_array(call_numbers[number]));
      continue;
    }
    const auto [id, buffer] = run.plan().results[results_[index]];
    const ir::Node& node = body.graph[id];
    outputs.push_back(primitive::input(run.buffers[buffer], shapes_[index], node.dtype));
    Handle::node(outputs.back()).failure = run.failure_of(results_[index]);
  }
  return outputs;
}

void Replay::bind(engine::Run& run, std::span<const Operand> arguments) const {
  const Body& body = trace_.body;
  if (!sites_.empty()) run.sites = sites_;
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
  for (const int k : options.donated)
    Handle::node(Access::array(arguments[k])).failure = engine::lost_to(error);
  throw;
}

}  // namespace weft::transforms
