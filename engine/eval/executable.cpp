#include "engine/eval/executable.hpp"

#include <algorithm>
#include <utility>

#include "engine/backend/cpu/program.hpp"
#include "engine/backend/cuda/program.hpp"
#include "engine/backend/kernel_store.hpp"
#include "engine/bundles/recording.hpp"
#include "runtime/system/counters.hpp"
#include "runtime/system/cpu.hpp"
#include "runtime/system/settings.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace weft::engine {
namespace {

using enum ir::Specialisation;

/// As a GPU aligns its allocations.
std::size_t aligned(std::size_t bytes) { return (bytes + 255) & ~std::size_t{255}; }

ir::Plan plan_and_dump(ir::Graph graph, ir::Specialisation how,
                       const ir::IsAtHand& is_at_hand = {}) {
  const runtime::FloatMode mode;
  std::string log;
  ir::Plan plan = ir::make_plan(std::move(graph), how, is_dumping() ? &log : nullptr, is_at_hand);
  if (!log.empty()) dump(runtime::Digest::of(log), ".plan", log);
  return plan;
}

std::unique_ptr<const Program> load_or_replan(ir::Plan& plan, Target target) {
  const runtime::FloatMode mode;
  const bool on_host = target.device == runtime::on_host;
  const auto load = on_host ? cpu::load : cuda::load;
  const auto is_at_hand = [&](const ir::Step& step) {
    return (on_host ? cpu::is_at_hand : cuda::is_at_hand)(step, target);
  };
  for (const ir::Specialisation next : {by_shape, unfused}) {
    try {
      return load(plan, target);
    } catch (const CompilerMissing&) {
      if (!has_bundles()) throw;
    }
    plan.given.variables.clear();
    plan = plan_and_dump(std::move(plan.given), next, is_at_hand);
  }
  return load(plan, target);
}

}  // namespace

Target current_target(int device) {
  const bool deterministic =
      device != runtime::on_host && wants_determinism.load(std::memory_order_relaxed);
  return {device, runtime::thread_count(), deterministic};
}

ir::Plan plan_of(ir::Graph graph, int device) {
  graph.for_gpu = device != runtime::on_host;
  const runtime::Settings& settings = runtime::settings();
  return plan_and_dump(std::move(graph), !settings.fuse        ? unfused
                                         : settings.specialise ? by_shape
                                                               : any_size);
}

Executable::Executable(ir::Graph graph, Target chosen)
    : target(chosen),
      plan(plan_of(std::move(graph), target.device)),
      program(load_or_replan(plan, target)),
      offsets(plan.buffers.size()),
      arena_bytes(program->scratch_bytes) {
  ++runtime::counters.plans_made;
  const bool on_host = target.device == runtime::on_host;
  record(plan.given, program->identity,
         on_host ? 0 : runtime::cuda::gpu(target.device).properties().architecture);
  std::vector<bool> is_result(plan.buffers.size());
  for (const ir::Result& result : plan.results) is_result[result.buffer] = true;
  for (std::size_t k = 0; k < plan.buffers.size() && target.repeats; ++k) {
    if (plan.buffers[k].input != ir::none || is_result[k]) continue;
    offsets[k] = aligned(arena_bytes);
    arena_bytes = aligned(arena_bytes) + aligned(plan.sizes[k]);
  }
}

Run::Run(std::shared_ptr<const Executable> executable, std::pmr::memory_resource* memory,
         std::span<const std::int64_t> sizes)
    : buffers(executable->plan.buffers.size(), memory),
      sites(memory),
      inherited(memory),
      executable_(std::move(executable)),
      sizes_(sizes.empty() ? plan().sizes : sizes),
      checks_(memory),
      failures_(memory) {}

void Run::allocate() {
  const int device = executable_->target.device;
  if (sizes_.data() != plan().sizes.data()) {
    const runtime::FloatMode mode;
    resized_ = executable_->program->resized(sizes_);
  }
  if (const std::size_t bytes = resized_ ? resized_->scratch_bytes : executable_->arena_bytes;
      bytes > 0)
    arena_.emplace(bytes, device);
  addresses_.reserve(buffers.size());
  for (std::size_t k = 0; k < buffers.size(); ++k) {
    const std::optional<std::size_t> offset = executable_->offsets[k];
    if (!buffers[k] && !offset) {
      buffers[k] = std::make_shared<runtime::Buffer>(sizes_[k], device);
    } else if (buffers[k] && buffers[k]->device() != device) {
      buffers[k] = duplicate(*buffers[k], device);  // an input that could be anywhere
    }
    addresses_.push_back(offset ? arena_->data() + *offset : buffers[k]->data());
  }
  if (plan().checks == 0 && inherited.empty()) return;
  if (device == runtime::on_host) {
    await(inherited);
    checks_.resize(plan().checks);
    failures_.reserve(plan().given.size());
  } else {
    pending_checks_ = PendingChecks::open({executable_, &plan()}, device, sites, inherited);
  }
}

void Run::launch() {
  (resized_ ? resized_ : executable_->program)
      ->run({addresses_, numbers, sizes_, checks_.empty() ? nullptr : checks_.data(),
             arena_ ? arena_->data() : nullptr,
             pending_checks_ ? pending_checks_->mailbox() : nullptr});
  if (failures_.capacity() > 0) trace_failures(plan(), checks_, sites, inherited, failures_);
}

Failure Run::failure_of(std::size_t result) const noexcept {
  if (pending_checks_) return pending_checks_->failure_of(result);
  return failures_.empty() ? nullptr : failures_[plan().results[result].node];
}

Failure Run::first_failure() const noexcept {
  const auto found = std::ranges::find_if(failures_, [](const Failure& x) { return x != nullptr; });
  return found != failures_.end() ? *found : nullptr;
}

}  // namespace weft::engine
