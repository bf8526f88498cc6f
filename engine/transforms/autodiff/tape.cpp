#include "engine/transforms/autodiff/tape.hpp"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <utility>
#include <vector>

#include <weft/creation.hpp>

#include "engine/eval/loops.hpp"
#include "engine/graph/watcher.hpp"
#include "engine/transforms/autodiff/derivatives.hpp"
#include "runtime/system/cpu.hpp"

namespace weft::transforms {
namespace {

/// The operations that the outputs come from, depth first. The order in which they were recorded
/// depends on how the C++ compiler orders a call's arguments, and would decide the order of a
/// gradient's sums, and so its last bits and its kernels. Only linear calls keep that order, and
/// are all kept, since other processes wait in them.
std::vector<Operation> in_canonical_order(std::vector<Operation> operations,
                                          std::span<const Array> outputs, const Cotangents& sums) {
  constexpr std::size_t no_operation = -1;
  std::vector<std::size_t> makers;  // by slot, until the operation has its place
  std::vector<std::size_t> path;
  const auto wait_for = [&](std::span<const Array> arrays) {
    const std::size_t before = path.size();
    for (const Array& x : std::views::reverse(arrays)) {
      if (sums.wants(x) && sums.slot_of(x) < makers.size() &&
          makers[sums.slot_of(x)] != no_operation)
        path.push_back(sums.slot_of(x));
    }
    return path.size() > before;
  };
  for (std::size_t k = 0; k < operations.size(); ++k) {
    for (const Array& y : operations[k].results) {
      makers.resize(sums.slot_of(y), no_operation);
      makers.push_back(k);
    }
  }
  wait_for(outputs);
  for (const Operation& operation : std::views::reverse(operations)) {
    if (operation.form.kind == ir::Primitive::linear_call)
      path.push_back(sums.slot_of(operation.result()));
  }

  std::vector<Operation> ordered;
  ordered.reserve(operations.size());
  while (!path.empty()) {
    const std::size_t maker = makers[path.back()];
    if (maker != no_operation && wait_for(operations[maker].operands)) continue;
    path.pop_back();
    if (maker == no_operation) continue;
    for (const Array& y : operations[maker].results) makers[sums.slot_of(y)] = no_operation;
    ordered.push_back(std::move(operations[maker]));
  }
  return ordered;
}

}  // namespace

class Tape::History final : public Watcher {
 public:
  struct Record {
    std::vector<Operation> operations;
    Slots slots;
  };

  History() : Watcher(false) {}

  Reply follow(Node& node, std::span<Node* const> results) override {
    if (std::ranges::none_of(results, [&](const Node* x) { return watches(*x); }))
      return Reply::pass;
    const std::span<Node*> operands = node.operands;
    Operation operation = operation_of(node);
    const Dependence dependence = derivatives_of(operation.form).dependence(operation.form);
    const auto reads = [&](std::size_t k) {
      if (k + operation.form.slots() >= operands.size()) return false;
      if (dependence == Dependence::stepwise) return true;
      if (dependence == Dependence::through_body) return std::cmp_less(k, node.attributes[1]);
      if (!ir::is_inexact(operands[k]->dtype)) return node.kind != ir::Primitive::barrier;
      if (dependence != Dependence::bilinear) return dependence != Dependence::linear;
      return is_watched_by(*operands[1 - k], *this);
    };
    bool tracked = operation.scales;
    const std::lock_guard lock(mutex_);
    if (!is_open()) return Reply::pass;
    for (std::size_t k = 0; k < operands.size(); ++k) {
      if (is_watched_by(*operands[k], *this)) tracked |= record_.slots.at(operands[k]).tracked;
      operation.operands.push_back(remember(*operands[k], reads(k)));
    }
    for (Node* result : results) {
      record_.slots[result] = {slots_++, tracked};
      const bool counts_steps = dependence == Dependence::stepwise &&
                                operation.form.test() != ir::LoopTest::none && result == results[1];
      operation.results.push_back(
          remember(*result, dependence >= Dependence::piecewise || counts_steps));
    }
    record_.operations.push_back(std::move(operation));
    return Reply::pass;
  }

  bool watches(const Node& result) const override {
    return is_open() && ir::is_inexact(result.dtype) && !primitive::stops_gradients(result);
  }

  void add_variable(const Node& node, bool tracked) {
    const std::lock_guard lock(mutex_);
    record_.slots[&node] = {slots_++, tracked};
  }

  bool tracks(const Node& node) {
    const std::lock_guard lock(mutex_);
    return is_watched_by(node, *this) && record_.slots.at(&node).tracked;
  }

  /// The nodes refer to their history and it to them, so it has to be emptied to be freed.
  Record take() {
    const std::lock_guard lock(mutex_);
    close();
    return std::exchange(record_, {});
  }

  Record copy() {
    const std::lock_guard lock(mutex_);
    return record_;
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

Array Tape::variable(const Array& x, bool tracked) {
  Array fresh = primitive::alias(x);
  watch(Handle::node(fresh), history_);
  history_->add_variable(Handle::node(fresh), tracked);
  return fresh;
}

bool Tape::tracks(const Array& x) const { return history_->tracks(Handle::node(x)); }

void Tape::keep() { history_->close(), is_kept_ = true; }

std::vector<MaybeDifferential> Tape::pull_back(std::span<const Array> outputs,
                                               Differentials cotangents,
                                               std::span<const Array> variables) {
  const runtime::FloatMode mode;
  const engine::NotALoop sums_are_no_state;
  auto [operations, slots] = is_kept_ ? history_->copy() : history_->take();
  Cotangents sums(*history_, std::move(slots));
  operations = in_canonical_order(std::move(operations), outputs, sums);
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    if (cotangents[k] && sums.wants(outputs[k])) sums.add(outputs[k], *cotangents[k]);
  }
  std::vector<MaybeDifferential> taken;
  // Each operation is dropped once it is done with, or its arrays would look live to the passes.
  for (; !operations.empty(); operations.pop_back(), taken.clear()) {
    const Operation& operation = operations.back();
    for (const Array& y : operation.results) taken.push_back(sums.take(y));
    // Other processes wait for this one in a linear call.
    if (operation.form.kind == ir::Primitive::linear_call ||
        std::ranges::any_of(taken, [](const auto& g) { return g.has_value(); }))
      derivatives_of(operation.form).pull_back(operation, taken, sums);
  }
  for (const Array& x : variables) taken.push_back(sums.take(x));
  return taken;
}

std::vector<MaybeDifferential> transposed(const Function& linear, const Arrays& like,
                                          Differentials directions) {
  Tape tape;
  Arrays variables;
  for (const Array& x : like) variables.push_back(tape.variable(zeros_like(x), true));
  return tape.pull_back(linear(variables), directions, variables);
}

}  // namespace weft::transforms
