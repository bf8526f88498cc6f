// A loop, whose derivatives are loops too. ir/plan/plan.cpp plans its body.
#include <algorithm>

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>
#include <weft/reductions.hpp>

#include "engine/primitives/definition.hpp"
#include "engine/transforms/autodiff/carried.hpp"
#include "engine/transforms/autodiff/forward.hpp"
#include "engine/transforms/autodiff/reverse_loop.hpp"
#include "engine/transforms/autodiff/tape.hpp"
#include "engine/transforms/vmap/vectorise.hpp"

namespace weft {
namespace {

using namespace rules;

/// The step of a loop's backward pass. It carries the cotangents of the state, and then the sums so
/// far of those of the captures.
class BackwardStep {
 public:
  BackwardStep(const LoopParts& loop, const Cotangents& sums)
      : loop_(loop), states_(loop.state.size()) {
    std::vector<bool> captures;
    for (const Array& x : loop.state) is_variable_.push_back(sums.wants(x));
    for (const Array& x : loop.captures) captures.push_back(sums.wants(x));
    loop.spread(captures, is_variable_, may_carry_derivative);
    is_variable_.insert(is_variable_.end(), captures.begin(), captures.end());
    for (const Array& x : followed_by(loop.state, loop.captures))
      tracked.push_back(sums.wants(x) && sums.tracks(x));
  }

  /// Says in `grew` whether selections turned out to matter to more of the state.
  std::vector<MaybeDifferential> apply(const Array& counter, Arrays state, Differentials given,
                                       bool& grew) {
    Tape tape;
    Arrays inputs = followed_by(state, loop_.captures), variables;
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      const DType dtype = inputs[k].dtype();
      variables.push_back(
          is_variable_[k]
              ? tape.variable(astype(inputs[k], k < states_ ? dtype : working_dtype(dtype)),
                              tracked[k])
              : Array());
      if (is_variable_[k]) inputs[k] = astype(variables[k], dtype);
    }
    std::ranges::copy(std::span(inputs).first(states_), state.begin());
    const Arrays next = loop_.step(std::span(inputs).subspan(states_), counter, state);
    for (std::size_t k = 0; k < states_; ++k) {
      if (!tracked[k] && tape.tracks(next[k])) tracked[k] = grew = true;
    }
    // A capture's sum goes on from where it was, so that a step which reads a row adds a row.
    const Arrays outputs = followed_by(next, std::span(variables).subspan(states_));
    std::erase_if(variables, [](const Array& x) { return x.size() == 0; });
    std::vector<MaybeDifferential> found = tape.pull_back(outputs, given, variables),
                                   result(inputs.size());
    for (std::size_t k = 0, taken = 0; k < result.size(); ++k) {
      if (is_variable_[k]) result[k] = std::move(found[taken++]);
    }
    return result;
  }

  bool is_variable(std::size_t k) const { return is_variable_[k]; }

  std::vector<bool> tracked;  ///< for each state, and then each capture

 private:
  const LoopParts& loop_;
  const std::size_t states_;
  std::vector<bool> is_variable_;
};

struct Loop final : ir::NoFormula, Derivatives {
  Dependence dependence(const ir::Node& /*form*/) const override { return Dependence::stepwise; }

  void push_forward(const Operation& operation, Differentials tangents,
                    std::span<MaybeDifferential> results) const override {
    const LoopParts loop(operation.form, *operation.body, operation.operands);
    const std::size_t captures = loop.captures.size(), states = loop.state.size();
    const std::vector<bool> every(states, true);
    Carried carried(loop.state);
    carried.admit(tangents.subspan(1 + captures, states), every);
    for (bool grew = true; grew;) {
      const Arrays first =
          followed_by(loop.state, carried.pack(tangents.subspan(1 + captures, states)));
      Closure step = trace_step(loop.steps.most, first, [&](const Array& counter, const Arrays& x) {
        std::vector<MaybeDifferential> given(tangents.begin() + 1,
                                             tangents.begin() + 1 + std::ssize(loop.captures));
        std::ranges::move(carried.unpack(std::span(x).subspan(states)), std::back_inserter(given));
        const auto body = [&](const Arrays& inputs) {
          return loop.step(inputs, counter, followed_by(std::span(inputs).subspan(captures), {}));
        };
        const auto [next, pushed] = transforms::push_forward(
            body, followed_by(loop.captures, std::span(x).first(states)), given);
        grew = carried.admit(pushed, every);
        return followed_by(next, carried.pack(pushed));
      });
      if (grew) continue;
      const Arrays last = run_loop(loop.steps, first, std::move(step));
      std::ranges::move(carried.unpack(std::span(last).subspan(states)), results.begin());
    }
  }

  void pull_back(const Operation& operation, Differentials cotangents,
                 Cotangents& sums) const override {
    const LoopParts loop(operation.form, *operation.body, operation.operands);
    const std::size_t states = loop.state.size();
    const Arrays inputs = followed_by(loop.state, loop.captures);
    BackwardStep backward(loop, sums);
    Arrays owners = loop.state;
    for (const Array& x : loop.captures) owners.push_back(zeros_like(x, working_dtype(x.dtype())));
    std::vector<MaybeDifferential> first(inputs.size());
    for (std::size_t k = 0; k < states; ++k)
      first[k] = backward.is_variable(k) ? cotangents[k] : std::nullopt;
    // A capture's sum goes on from where it is, which in another loop's step is a large array.
    for (std::size_t k = states; k < inputs.size(); ++k) {
      if (backward.is_variable(k) && inputs[k].dtype() == owners[k].dtype())
        first[k] = sums.take(inputs[k]);
    }

    Carried carried(std::move(owners));
    for (bool grew = true; std::exchange(grew, false);) {
      carried.admit(first, backward.tracked);
      const Arrays start = carried.pack(first);
      const Closure step = trace_step(loop.steps.most, followed_by(loop.state, start),
                                      [&](const Array& counter, const Arrays& x) {
                                        const std::vector next = backward.apply(
                                            counter, followed_by(std::span(x).first(states), {}),
                                            carried.unpack(std::span(x).subspan(states)), grew);
                                        grew = carried.admit(next, backward.tracked) || grew;
                                        return carried.pack(next);
                                      });
      if (grew) continue;
      const Array steps =
          loop.steps.test == LoopTest::none ? loop.steps.count : max(operation.results[1]);
      std::vector<MaybeDifferential> last = carried.unpack(run_backwards(loop, steps, step, start));
      for (std::size_t k = 0; k < inputs.size(); ++k) {
        if (last[k] && sums.wants(inputs[k])) sums.add(inputs[k], std::move(*last[k]));
      }
    }
  }

  Results batch(const Batch& batch) const override { return vectorise_loop(batch); }
};

}  // namespace

const primitive::Definition primitive::loop_rules = define<Loop>();

}  // namespace weft
