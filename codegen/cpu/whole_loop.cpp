#include "codegen/cpu/whole_loop.hpp"

#include <algorithm>

namespace weft::codegen {
namespace {

/// A larger function takes long to compile, and its calls cost little beside its work.
constexpr int most_values = 6000, many_threads = 64;

}  // namespace

bool stays_in_operand(const ir::Loop& loop, int buffer) {
  const bool is_state = std::ranges::count(loop.carries, buffer, &ir::Loop::Carry::from) > 0;
  return loop.operands[buffer] != ir::none && loop.donors[buffer] == buffer &&
         (!is_state || loop.bytes[buffer] > most_local_bytes);
}

LoopScratch scratch_of(const ir::Loop& loop) {
  LoopScratch scratch;
  for (int buffer = 0; buffer < std::ssize(loop.bytes); ++buffer) {
    std::optional<std::int64_t>& offset = scratch.offsets.emplace_back();
    if (stays_in_operand(loop, buffer) || loop.bytes[buffer] <= most_local_bytes) continue;
    offset = scratch.own_bytes;
    scratch.own_bytes += ir::divide_up(loop.bytes[buffer], 64) * 64;
  }
  return scratch;
}

Partition partition_in_loop(const ir::Plan& body, const ir::Step& step, CpuTarget target,
                            int threads) {
  const auto& kernel = std::get<ir::Kernel>(step.work);
  const Schedule loops = schedule(kernel, target);
  return partition(kernel, loops, costs_of(kernel, loops), arguments_of(step, body.sizes),
                   bytes_of(step, body.sizes), threads);
}

std::optional<std::int64_t> whole_loop_bytes(const ir::Loop& loop, CpuTarget target) {
  int values = 0;
  for_each_step(*loop.body, [&](const ir::Step& step) {
    if (const auto* kernel = std::get_if<ir::Kernel>(&step.work)) values += kernel->size();
  });
  if (!loop.is_specialised || values > most_values) return {};

  std::int64_t most = 0;
  for (const ir::Step& step : loop.body->steps) {
    std::optional<std::int64_t> bytes;
    if (const auto* inner = std::get_if<ir::Loop>(&step.work)) {
      bytes = whole_loop_bytes(*inner, target);
    } else if (std::holds_alternative<ir::Kernel>(step.work)) {
      const Partition shared = partition_in_loop(*loop.body, step, target, many_threads);
      if (shared.stages.size() == 1 && shared.stages[0].tasks == 1 && shared.shared_bytes == 0 &&
          !shared.streams)
        bytes = partition_in_loop(*loop.body, step, target).worker_bytes;
    }
    if (!bytes) return {};
    most = std::max(most, *bytes);
  }
  return scratch_of(loop).own_bytes + most;
}

}  // namespace weft::codegen
