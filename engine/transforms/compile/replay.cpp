#include "engine/transforms/compile/replay.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <memory_resource>
#include <optional>
#include <utility>

#include "engine/backend/cuda/steps.hpp"
#include "engine/eval/evaluate.hpp"
#include "engine/eval/evaluation.hpp"
#include "engine/eval/index_error.hpp"
#include "engine/eval/load_plan.hpp"
#include "engine/operands/promote.hpp"
#include "runtime/system/cpu.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace weft::transforms {
namespace {

using detail::Access;

/// As a GPU aligns its allocations.
std::size_t aligned(std::size_t bytes) { return (bytes + 255) & ~std::size_t{255}; }

ir::Plan plan_of(const Trace& trace, const std::vector<bool>& donated) {
  ir::Graph graph = trace.graph;
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].kind != ir::Primitive::input) continue;
    const int argument = trace.sources[id].argument;
    graph[id].liveness.reusable = argument != ir::none && donated[argument];
  }
  const runtime::FloatMode mode;
  return ir::make_plan(std::move(graph), engine::chosen_specialisation());
}

std::shared_ptr<const engine::Program> program_of(const Trace& trace, const Circumstances& now) {
  ir::Plan plan = plan_of(trace, now.donated);
  if (trace.device == runtime::on_host)
    return std::make_shared<engine::Program>(std::move(plan), now.threads);
  const engine::CudaTarget target{*trace.device, now.deterministic, true};
  return std::make_shared<engine::Program>(std::move(plan), now.threads, target);
}

}  // namespace

Circumstances prepare(const Trace& trace, std::span<const Operand> arguments) {
  std::vector<Node*> pending;
  for (const Operand& argument : arguments) {
    Node& node = Handle::node(Access::array(argument));
    if (!node.weak && !node.loan && !node.evaluated.load(std::memory_order_acquire))
      pending.push_back(&node);
  }
  engine::compute(pending);

  Circumstances result{runtime::thread_count(), engine::wants_determinism, {}};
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

Replay::Replay(const Trace& trace, Circumstances circumstances)
    : trace_(trace),
      circumstances_(std::move(circumstances)),
      program_(program_of(trace, circumstances_)),
      arena_bytes_(aligned(program_->scratch_bytes())) {
  const ir::Plan& plan = program_->plan();
  for (ir::NodeId id = 0; id < trace.graph.size(); ++id) {
    if (trace.graph[id].kind == ir::Primitive::number && trace.sources[id].argument != ir::none)
      number_arguments_.push_back(id);
    if (plan.check_of[id] != ir::none) sites_.emplace_back(id, trace.sources[id].site);
  }
  std::vector<bool> is_output(plan.buffers.size());
  for (const Trace::Output& output : trace.outputs) {
    const auto result = std::ranges::find(plan.results, output.node, &ir::Result::node);
    output_results_.push_back(result - plan.results.begin());
    if (result != plan.results.end()) is_output[result->buffer] = true;
  }
  for (int k = 0; k < std::ssize(plan.buffers); ++k) {
    const bool temporary = plan.buffers[k].input == ir::none && !is_output[k];
    offsets_.push_back(temporary ? arena_bytes_ : elsewhere);
    if (temporary) arena_bytes_ += aligned(plan.buffers[k].bytes);
  }
}

Arrays Replay::run(std::span<const Operand> arguments, std::span<const Number> call_numbers) const {
  std::array<std::byte, 1024> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size(),
                                             std::pmr::new_delete_resource());
  std::pmr::vector<std::uint64_t> numbers(trace_.numbers.begin(), trace_.numbers.end(), &memory);
  for (const ir::NodeId id : number_arguments_)
    numbers[id] = ops::to_bits(call_numbers[trace_.sources[id].argument], trace_.graph[id].dtype);

  const ir::Plan& plan = program_->plan();
  const int device = *trace_.device;
  const std::shared_ptr<engine::PendingChecks> pending_checks = open_pending_checks(arguments);
  std::optional<runtime::Buffer> arena;
  if (arena_bytes_ > 0) arena.emplace(arena_bytes_, device);
  std::pmr::vector<std::shared_ptr<runtime::Buffer>> buffers(plan.buffers.size(), &memory);
  std::pmr::vector<std::byte*> addresses(buffers.size(), &memory);
  for (std::size_t k = 0; k < buffers.size(); ++k) {
    if (const ir::NodeId input = plan.buffers[k].input; input != ir::none) {
      const Trace::Source& source = trace_.sources[input];
      const bool captured = source.argument == ir::none;
      const Array& x = captured ? source.captured : Access::array(arguments[source.argument]);
      const Node& node = Handle::node(x);
      buffers[k] = engine::moved_to(node.buffer ? node.buffer : engine::stored(x), device);
    } else if (offsets_[k] == elsewhere) {
      buffers[k] = std::make_shared<runtime::Buffer>(plan.buffers[k].bytes, device);
    }
    addresses[k] = buffers[k] ? buffers[k]->data() : arena->data() + offsets_[k];
  }
  std::pmr::vector<std::uint64_t> checks(device == runtime::on_host ? plan.checks : 0, &memory);
  launch({addresses, numbers, checks, arena ? arena->data() : nullptr,
          pending_checks ? pending_checks->mailbox() : nullptr},
         arguments);

  Arrays outputs;
  outputs.reserve(trace_.outputs.size());
  for (const Trace::Output& output : trace_.outputs) {
    const ir::NodeId id = output.node;
    const std::size_t result = output_results_[outputs.size()];
    if (id == ir::none) {
      outputs.push_back(output.number == ir::none ? output.fixed
                                                  : detail::as_array(call_numbers[output.number]));
      continue;
    }
    outputs.push_back(primitive::input(buffers[plan.results[result].buffer], trace_.graph[id].shape,
                                       trace_.graph[id].dtype));
    if (pending_checks) Handle::node(outputs.back()).failure = pending_checks->failure_of(result);
  }
  return outputs;
}

void Replay::launch(const engine::Bindings& bindings, std::span<const Operand> arguments) const
    try {
  program_->run(bindings);
  if (std::ranges::count(bindings.checks, 0) < std::ssize(bindings.checks))
    raise_failure(bindings.checks);
} catch (const std::exception& error) {
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    if (circumstances_.donated[k])
      Handle::node(Access::array(arguments[k])).failure = engine::lost_to(error);
  }
  throw;
}

/// Null on the CPU, where an argument's IndexError is raised here.
std::shared_ptr<engine::PendingChecks> Replay::open_pending_checks(
    std::span<const Operand> arguments) const {
  engine::Inherited inherited;
  for (int k = 0; k < std::ssize(arguments); ++k) {
    const engine::Failure& failure = Handle::node(Access::array(arguments[k])).failure;
    if (!failure) continue;
    if (trace_.device == runtime::on_host) engine::raise(failure);
    const auto source = std::ranges::find(trace_.sources, k, &Trace::Source::argument);
    if (source != trace_.sources.end())
      inherited.emplace_back(source - trace_.sources.begin(), failure);
  }
  if (trace_.device == runtime::on_host) return nullptr;
  return engine::PendingChecks::open({program_, &program_->plan()}, *trace_.device, sites_,
                                     inherited);
}

void Replay::raise_failure(std::span<const std::uint64_t> checks) const {
  const ir::Graph& graph = trace_.graph;
  for (const auto& [id, site] : sites_) {
    const std::uint64_t index = checks[program_->plan().check_of[id]];
    const bool is_signed = ir::is_signed(graph[graph[id].operands[0]].dtype);
    if (index != 0) throw IndexError(engine::describe_bad_index(index, is_signed, site));
  }
}

}  // namespace weft::transforms
