// Stand-ins for the arguments of a function that is being traced.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/graph/watcher.hpp"

namespace weft::transforms {

using detail::Number;

/// Of a call's numbers: one for each argument, and then one for each earlier step.
using Formula = std::function<Number(std::span<const Number>)>;

/// What a function did with its numbers, for each call to do again on the host.
class NumberSteps {
 public:
  /// Adds a step, whose value has to be of this dtype. Where it is a condition, it has to be true.
  void add(Formula formula, DType dtype, bool is_condition);
  /// Adds the arguments of another function, and then its steps.
  void include(const NumberSteps& other, std::vector<Formula> arguments,
               std::span<const Number> values);
  std::size_t size() const { return steps_.size(); }

  /// Appends each step's value to the arguments'. False if the trace does not serve them.
  bool run(std::vector<Number>& numbers) const;

 private:
  struct Step {
    Formula formula;
    DType dtype;
    bool is_condition;
  };
  std::vector<Step> steps_;
};

/// Watches all that is made from the stand-ins, which keeps it from being evaluated.
class Tracer final : public Watcher, public std::enable_shared_from_this<Tracer> {
 public:
  Tracer() : Watcher(true) {}

  /// The one that watches a number, or null. Raises a TraceError if its trace has ended.
  static Tracer* of(const Node& number);

  /// The transforms outside hear of the nodes when the traced body is applied.
  Reply follow(Node& /*node*/, std::span<Node* const> /*results*/) override {
    return Reply::absorb;
  }
  bool watches(const Node& /*result*/) const override { return true; }

  /// A stand-in for each argument: an array like it, or a weak number.
  std::vector<Operand> stand_ins(std::span<const Operand> arguments);

  /// The argument that the node stands in for, or for a number its place in a call's; else -1.
  int place_of(const Node& node) const;
  Formula formula_of(const Node& number) const;

  /// Watches a new number, whose value the formula gives, before any conversion to its dtype.
  void define(const Array& number, Number value, Formula formula);
  void require(Formula condition);
  /// Takes in the steps of a compiled function that is called, and watches its numbers.
  void include(const NumberSteps& steps, std::vector<Formula> arguments,
               std::span<const Operand> numbers);

  const NumberSteps& steps() const { return steps_; }
  /// Notes that a counter keeps between these, so that it can index with no check.
  void bound(const Array& counter, std::int64_t low, std::int64_t high);
  std::optional<std::pair<std::int64_t, std::int64_t>> bounds_of(const Node& node) const;

  /// The same node each time, so that the passes see equal sums as equal.
  Array integer(std::int64_t value);

  /// Notes that the value of an outer trace's number went into it, so that it serves one call.
  void spoil() { is_spoilt_ = true; }
  bool is_spoilt() const { return is_spoilt_; }
  /// Closes it, and lets go of the nodes, which refer to it.
  void finish();

 private:
  void adopt(const Array& x, std::size_t place);

  mutable std::mutex mutex_;
  std::unordered_map<const Node*, std::pair<Array, int>> places_;
  std::size_t arguments_ = 0;
  std::unordered_map<const Node*, std::tuple<Array, std::int64_t, std::int64_t>> bounds_;
  std::unordered_map<std::int64_t, Array> integers_;
  NumberSteps steps_;
  std::atomic<bool> is_spoilt_ = false;
};

}  // namespace weft::transforms
