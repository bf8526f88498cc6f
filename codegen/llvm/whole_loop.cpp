#include "codegen/llvm/whole_loop.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "codegen/cpu/whole_loop.hpp"
#include "codegen/llvm/kernel.hpp"

namespace weft::codegen {
namespace {

using Numbers = std::map<ir::NodeId, Value>;  ///< their bits, by origin

/// What a loop is given by the code around it.
struct Surroundings {
  std::vector<Pointer> operands;
  Numbers numbers;
  Pointer checks, scratch, library, stop;
};

/// The elements of a small buffer, in as few values as they fill.
std::vector<Value> load_all(Pointer from, std::int64_t bytes) {
  std::vector<Value> parts;
  const int most = from.builder->target().vector_bytes / itemsize(from.dtype);
  for (auto left = static_cast<unsigned>(bytes / itemsize(from.dtype)); left > 0;) {
    const int lanes = std::min(static_cast<int>(std::bit_floor(left)), most);
    parts.push_back(from.load(lanes));
    from = from + lanes, left -= lanes;
  }
  return parts;
}

void store_all(Pointer to, const std::vector<Value>& parts) {
  for (const Value& part : parts) to.store(part), to = to + part.type.lanes;
}

void copy(Pointer to, Pointer from, std::int64_t bytes, DType dtype) {
  const std::int64_t whole = bytes <= most_local_bytes ? 0 : bytes & -64;
  to.builder->loop(0, whole, 64, [&](Value k) { (to + k).store((from + k).load(64)); });
  store_all((to + whole).as(dtype), load_all((from + whole).as(dtype), bytes - whole));
}

class LoopEmitter {
 public:
  LoopEmitter(Builder& builder, const ir::Loop& loop, Surroundings outer)
      : builder_(builder), loop_(loop), outer_(std::move(outer)), scratch_(scratch_of(loop)) {
    for (int k = 0; k < std::ssize(loop.bytes); ++k) {
      if (const std::optional<std::int64_t> offset = scratch_.offsets[k]) {
        buffers_.push_back(outer_.scratch + *offset);
        if (loop.donors[k] != k) offsets_.emplace(k, builder.index(*offset));
      } else {
        buffers_.push_back(stays_in_operand(loop, k)
                               ? outer_.operands[loop.operands[k]]
                               : builder.local_buffer(static_cast<int>(loop.bytes[k])));
      }
    }
  }

  void run() {
    const Value steps = loop_.steps_operand != ir::none
                            ? outer_.operands[loop_.steps_operand].as(int64).load()
                            : outer_.numbers.at(loop_.steps_number);
    move_state(true);
    const Variable counter(builder_.index(0));
    builder_.repeat_while([&] { return (counter.get() < steps) & goes_on() & may_go_on(); },
                          [&] {
                            outer_.numbers[ir::counter_origin(loop_.depth)] = counter.get();
                            emit_all(loop_.body->steps);
                            pass_state_on();
                            counter.set(counter.get() + 1);
                          });
    move_state(false);
  }

 private:
  Pointer buffer(int k) const {
    const auto moving = offsets_.find(k);
    return moving != offsets_.end() ? outer_.scratch + moving->second.get() : buffers_[k];
  }

  void move_state(bool inwards) const {
    for (const auto& [operand, from, to, dtype] : loop_.carries) {
      if (stays_in_operand(loop_, from)) continue;
      const Pointer inside = buffer(from), outside = outer_.operands[operand];
      copy(inwards ? inside : outside, inwards ? outside : inside, loop_.bytes[from], dtype);
    }
  }

  /// A bad index ends the loop.
  Value goes_on() const {
    const Variable result(builder_.constant({bool_}, loop_.tests ? 0 : 1));
    if (loop_.tests) {
      const int first = loop_.carries[0].from;
      builder_.loop(0, loop_.bytes[first], [&](Value k) {
        result.set(result.get() | (buffer(first).as(bool_) + k).load());
      });
    }
    for (int check = 0; check < loop_.body->checks; ++check)
      result.set(result.get() & ((outer_.checks + check).load() == 0));
    return result.get();
  }

  /// Small buffers pass their values on, and others their memory.
  void pass_state_on() const {
    std::vector<std::pair<Pointer, std::vector<Value>>> values;
    for (const auto& [operand, from, to, dtype] : loop_.carries) {
      if (from != to && !offsets_.contains(from))
        values.emplace_back(buffers_[from].as(dtype),
                            load_all(buffers_[to].as(dtype), loop_.bytes[to]));
    }
    for (const auto& [to, parts] : values) store_all(to, parts);
    std::map<int, Value> before;
    for (const auto& [k, offset] : offsets_) before[k] = offset.get();
    for (const auto& [k, offset] : offsets_) offset.set(before.at(loop_.donors[k]));
  }

  Value may_go_on() const { return outer_.stop.atomic_load() == 0; }

  /// An inner loop that was stopped has left its results unset.
  void emit_all(std::span<const ir::Step> steps) const {
    for (std::size_t k = 0; k < steps.size(); ++k) {
      emit(steps[k]);
      const auto* kernel = std::get_if<ir::Kernel>(&steps[k].work);
      if ((kernel == nullptr || kernel->is_loop()) && k + 1 < steps.size())
        return builder_.when(may_go_on(), [&] { emit_all(steps.subspan(k + 1)); }, Likely::yes);
    }
  }

  void emit(const ir::Step& step) const {
    Surroundings inner{{},
                       outer_.numbers,
                       outer_.checks,
                       outer_.scratch + scratch_.own_bytes,
                       outer_.library,
                       outer_.stop};
    for (const int k : step.buffers) inner.operands.push_back(buffer(k));
    if (const auto* loop = std::get_if<ir::Loop>(&step.work)) {
      if (!step.checks.empty()) inner.checks = inner.checks + step.checks[0];
      return LoopEmitter(builder_, *loop, std::move(inner)).run();
    }
    const auto& kernel = std::get<ir::Kernel>(step.work);
    const Partition partition = partition_in_loop(*loop_.body, step, builder_.target());
    Inputs inputs{.number =
                      [&](int slot, DType dtype) {
                        const Value bits = inner.numbers.at(step.numbers[slot]);
                        return dtype == bool_ ? (bits & 255) != 0
                                              : bitcast(convert(bits, unsigned_like(dtype)), dtype);
                      },
                  .report = [&](int slot) { return inner.checks + step.checks[slot]; },
                  .library = inner.library,
                  .stop = inner.stop,
                  .shared = inner.scratch,
                  .scratch_rows = inner.scratch,
                  .scratch_row_bytes = builder_.index(partition.scratch_row_bytes),
                  .phase = builder_.index(static_cast<std::int64_t>(Phase::main)),
                  .part = builder_.index(0),
                  .parts = builder_.index(1),
                  .cache_mask = builder_.constant({uint64}, -1),
                  .prefetches = builder_.constant({bool_}, partition.prefetches ? 1 : 0),
                  .may_stream = false};
    for (std::size_t k = 0; k < kernel.buffers.size(); ++k)
      inputs.buffers.push_back(inner.operands[k].as(kernel.buffers[k]));
    for (const std::int64_t size : arguments_of(step, loop_.body->sizes))
      inputs.sizes.push_back(builder_.index(size));
    emit_kernel(builder_, kernel, std::move(inputs));
  }

  Builder& builder_;
  const ir::Loop& loop_;
  Surroundings outer_;
  const LoopScratch scratch_;
  std::vector<Pointer> buffers_;
  std::map<int, Variable> offsets_;  ///< in the scratch, of the buffers that take turns
};

}  // namespace

void emit_whole_loop(Builder& builder, const ir::Step& step) {
  const auto field = [&](std::size_t offset, DType dtype) {
    return task_field(builder, offset, uint64).load_pointer(dtype);
  };
  Pointer next = field(offsetof(Task, arguments), int64);
  Surroundings outer{{},
                     {},
                     {},
                     field(offsetof(Task, shared), uint8),
                     field(offsetof(Task, library), uint64),
                     field(offsetof(Task, stop), uint64)};
  for (std::size_t k = 0; k < step.buffers.size(); ++k)
    outer.operands.push_back(next.load_pointer(uint8)), next = next + 1;
  for (const ir::NodeId origin : step.numbers) outer.numbers[origin] = next.load(), next = next + 1;
  if (!step.checks.empty()) outer.checks = next.load_pointer(uint64);
  LoopEmitter(builder, std::get<ir::Loop>(step.work), std::move(outer)).run();
}

}  // namespace weft::codegen
