#include "engine/backend/stepper.hpp"

#include <algorithm>
#include <array>
#include <memory_resource>

namespace weft::engine {
namespace {

/// As a GPU aligns its allocations.
std::size_t aligned(std::size_t bytes) { return (bytes + 255) & ~std::size_t{255}; }

/// Whether any of these bytes of the program's device is not 0.
bool is_any_set(const Program& program, const void* memory, std::size_t bytes) {
  std::array<std::uint8_t, 4096> part;
  for (std::size_t done = 0; done < bytes; done += part.size()) {
    const std::size_t count = std::min(part.size(), bytes - done);
    program.read(part.data(), static_cast<const std::byte*>(memory) + done, count);
    if (std::ranges::any_of(std::span(part).first(count), std::identity())) return true;
  }
  return false;
}

}  // namespace

Stepper::Stepper(const ir::Step& step, std::unique_ptr<const Program> body)
    : step_(step), loop_(std::get<ir::Loop>(step.work)), body_(std::move(body)) {
  std::size_t spare_bytes = 0;
  for (int k = 0; k < std::ssize(loop_.bytes); ++k) {
    offsets_.push_back(own_bytes_);
    if (loop_.operands[k] == ir::none) own_bytes_ += aligned(loop_.bytes[k]);
    if (loop_.donors[k] == k) continue;
    rotating_.push_back(k);
    if (loop_.operands[k] != ir::none && loop_.operands[loop_.donors[k]] != ir::none)
      spare_bytes = std::max<std::size_t>(spare_bytes, loop_.bytes[k]);
  }
  spare_offset_ = own_bytes_;
  own_bytes_ += aligned(spare_bytes);
}

std::int64_t Stepper::run(const Bindings& outer) const {
  std::array<std::byte, 4096> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size(),
                                             std::pmr::new_delete_resource());
  std::pmr::vector<std::byte*> buffers(loop_.bytes.size(), &memory),
      donated(rotating_.size(), &memory);
  const auto operand = [&](int k) { return outer.buffers[step_.buffers[k]]; };
  for (std::size_t k = 0; k < buffers.size(); ++k)
    buffers[k] =
        loop_.operands[k] != ir::none ? operand(loop_.operands[k]) : outer.scratch + offsets_[k];

  std::int64_t steps = 0, kernels = 0;
  if (loop_.steps_operand == ir::none) {
    steps = static_cast<std::int64_t>(outer.number(loop_.steps_number));
  } else {
    body_->read(&steps, operand(loop_.steps_operand), sizeof steps);
  }
  std::array<std::int64_t, ir::most_nested_loops> counters{};
  std::ranges::copy(outer.counters.first(loop_.depth), counters.begin());
  const Bindings inner{buffers,
                       outer.numbers,
                       loop_.body->sizes,
                       step_.checks.empty() ? nullptr : outer.checks + step_.checks[0],
                       outer.scratch + own_bytes_,
                       nullptr,
                       counters,
                       outer.stop};

  const bool is_done = body_->run_together(steps, inner);
  for (std::int64_t& counter = counters[loop_.depth] = 0; counter < steps && goes_on(inner);
       ++counter) {
    outer.require_no_stop();
    kernels += is_done ? std::ssize(loop_.body->steps)
                       : body_->run_steps(0, loop_.body->steps.size(), inner);
    for (std::size_t k = 0; k < rotating_.size(); ++k)
      donated[k] = buffers[loop_.donors[rotating_[k]]];
    for (std::size_t k = 0; k < rotating_.size(); ++k) buffers[rotating_[k]] = donated[k];
  }
  if (!rotating_.empty()) move_state_home(outer, buffers);
  return kernels;
}

// A bad index ends a loop that tests, which might otherwise never end.
bool Stepper::goes_on(const Bindings& inner) const {
  if (!loop_.tests) return true;
  const int first = loop_.carries[0].from;
  return is_any_set(*body_, inner.buffers[first], loop_.bytes[first]) &&
         !is_any_set(*body_, inner.checks, 8 * step_.checks.size());
}

// A state may be in the memory of another, and some of them all in each other's.
void Stepper::move_state_home(const Bindings& outer, std::span<std::byte*> buffers) const {
  const auto home = [&](const ir::Loop::Carry& x) {
    return outer.buffers[step_.buffers[x.operand]];
  };
  const auto place = [&](const ir::Loop::Carry& x) { return buffers[x.from]; };
  const auto is_away = [&](const ir::Loop::Carry& x) { return place(x) != home(x); };
  const auto can_return = [&](const ir::Loop::Carry& x) {
    return std::ranges::count(loop_.carries, home(x), place) == 0;
  };
  while (std::ranges::any_of(loop_.carries, is_away)) {
    auto next = std::ranges::find_if(loop_.carries, can_return);
    const bool is_stuck = next == loop_.carries.end();
    if (is_stuck) next = std::ranges::find_if(loop_.carries, is_away);
    std::byte* const to = is_stuck ? outer.scratch + spare_offset_ : home(*next);
    body_->copy(to, place(*next), loop_.bytes[next->from]);
    buffers[next->from] = to;
  }
}

}  // namespace weft::engine
