#include "ir/plan/loop.hpp"

#include <algorithm>
#include <numeric>

namespace weft::ir {
namespace {

/// A buffer that a step writes and does not start from takes one that the step has finished with.
void choose_donors(Loop& loop) {
  loop.donors.resize(loop.bytes.size());
  std::iota(loop.donors.begin(), loop.donors.end(), 0);
  std::vector<int> spent;
  for (const Loop::Carry& carry : loop.carries) {
    loop.donors[carry.from] = carry.to;
    if (std::ranges::count(loop.carries, carry.from, &Loop::Carry::to) == 0)
      spent.push_back(carry.from);
  }
  for (const Loop::Carry& carry : loop.carries) {
    if (std::ranges::count(loop.carries, carry.to, &Loop::Carry::from) > 0) continue;
    const auto donor =
        std::ranges::find(spent, loop.bytes[carry.to], [&](int x) { return loop.bytes[x]; });
    loop.donors[carry.to] = *donor;
    spent.erase(donor);
  }
}

std::int64_t period_of(const Loop& loop, int buffer) {
  std::int64_t period = 1;
  for (int other = loop.donors[buffer]; other != buffer; other = loop.donors[other]) ++period;
  return period;
}

}  // namespace

std::int64_t Loop::period() const {
  std::int64_t all = 1;
  for (int k = 0; k < std::ssize(donors); ++k)
    all = std::min<std::int64_t>(std::lcm(all, period_of(*this, k)), 1 << 20);
  return all;
}

int Loop::memory_at(int buffer, std::int64_t steps) const {
  for (steps %= period_of(*this, buffer); steps > 0; --steps) buffer = donors[buffer];
  return buffer;
}

void bind_buffers(Loop& loop, const LoopBody& body, std::span<const Buffer> buffers,
                  std::span<const int> results) {
  const auto operand_of = [&](NodeId input) {
    const auto found = std::ranges::find(body.parameters, input);
    return found == body.parameters.end() ? none
                                          : static_cast<int>(found - body.parameters.begin());
  };
  for (const Buffer& buffer : buffers) {
    loop.bytes.push_back(buffer.bytes);
    loop.operands.push_back(operand_of(buffer.input));
  }
  for (std::size_t k = 0; k < results.size(); ++k) {
    const int operand = operand_of(body.state(k)), to = results[k];
    auto from = static_cast<int>(std::ranges::find(loop.operands, operand) - loop.operands.begin());
    if (from == std::ssize(loop.operands)) {  // no step reads it
      if (loop.operands[to] == none) {
        loop.operands[from = to] = operand;
      } else {
        loop.bytes.push_back(loop.bytes[to]);
        loop.operands.push_back(operand);
      }
    }
    loop.carries.push_back({operand, from, to, body.graph[body.state(k)].dtype});
  }
  choose_donors(loop);
  loop.steps_operand = operand_of(body.steps);
  if (loop.steps_operand == none) loop.steps_number = body.graph[body.steps].origin;
}

}  // namespace weft::ir
