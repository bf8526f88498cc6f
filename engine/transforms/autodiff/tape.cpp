#include "engine/transforms/autodiff/tape.hpp"

#include <mutex>
#include <utility>
#include <vector>

#include <weft/creation.hpp>

#include "engine/graph/watcher.hpp"
#include "engine/transforms/autodiff/derivatives.hpp"
#include "runtime/system/cpu.hpp"

namespace weft::transforms {

class Tape::History final : public Watcher {
 public:
  struct Record {
    std::vector<Operation> operations;
    Slots slots;
  };

  History() : Watcher(false) {}

  bool follow(Node& node) override {
    if (!ir::is_float(node.dtype) || primitive::stops_gradients(node)) return false;
    const std::span<Node*> operands = node.operands.all();
    Operation operation;
    operation.form = {node.kind,   node.dtype,      {node.shape.begin(), node.shape.end()},
                      {},          node.attributes, node.op,
                      node.combine};
    operation.scales = multiplies_by_slope(operation.form, operands);
    bool tracked = operation.scales;
    const std::lock_guard lock(mutex_);
    if (!is_open()) return false;
    for (std::size_t k = 0; k < operands.size(); ++k) {
      if (is_watched_by(*operands[k], *this)) tracked |= record_.slots.at(operands[k]).tracked;
      const bool other_varies = is_watched_by(*operands[k == 0 ? operands.size() - 1 : 0], *this);
      operation.operands.push_back(
          remember(*operands[k], reads_operand(operation.form, operands[k]->dtype, other_varies)));
    }
    record_.slots[&node] = {slots_++, tracked};
    operation.result = remember(node, reads_result(operation.form));
    record_.operations.push_back(std::move(operation));
    return true;
  }

  void add_variable(const Node& node) {
    const std::lock_guard lock(mutex_);
    record_.slots[&node] = {slots_++, false};
  }

  /// The nodes refer to their history and it to them, so it has to be emptied to be freed.
  Record take() {
    const std::lock_guard lock(mutex_);
    close();
    return std::exchange(record_, {});
  }

 private:
  /// The array itself if the derivative reads it, and otherwise a blank with its shape and slot.
  /// Holding every array would make each update in a loop copy its target.
  Array remember(Node& node, bool is_read) {
    if (is_read) return Handle::to(node);
    Array blank = primitive::number(0, node.dtype, node.shape);
    Handle::node(blank).watchers = node.watchers;
    if (const auto entry = record_.slots.find(&node); entry != record_.slots.end()) {
      const Slot slot = entry->second;
      record_.slots[&Handle::node(blank)] = slot;
    }
    return blank;
  }

  std::mutex mutex_;
  Record record_;
  std::size_t slots_ = 0;
};

Tape::Tape() : history_(std::make_shared<History>()) {}

Tape::~Tape() { history_->take(); }

Array Tape::variable(const Array& x) {
  Array fresh = primitive::alias(x);
  watch(Handle::node(fresh), history_);
  history_->add_variable(Handle::node(fresh));
  return fresh;
}

Arrays Tape::pull_back(std::span<const Array> outputs, std::span<const Array> cotangents,
                       std::span<const Array> variables) {
  const runtime::FloatMode mode;
  auto [operations, slots] = history_->take();
  Cotangents sums(*history_, std::move(slots));
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    if (sums.wants(outputs[k])) sums.add(outputs[k], {cotangents[k]});
  }
  // Each operation is dropped once it is done with, or its arrays would look live to the passes.
  for (; !operations.empty(); operations.pop_back()) {
    const Operation& operation = operations.back();
    if (const std::optional<Cotangent> g = sums.take(operation.result)) {
      differentiate(operation, *g, sums);
    }
  }
  Arrays results;
  for (const Array& x : variables) {
    std::optional<Cotangent> sum = sums.take(x);
    results.push_back(sum ? std::move(sum->amounts) : zeros_like(x));
  }
  return results;
}

}  // namespace weft::transforms
