// Each node that is made from a variable is made again from the primals of its operands, and then
// becomes an alias of that twin, with the twin and its tangent as its Dual.
#include "engine/transforms/autodiff/forward.hpp"

#include <algorithm>
#include <memory>
#include <mutex>

#include <weft/elementwise.hpp>

#include "engine/eval/early.hpp"
#include "engine/eval/loops.hpp"
#include "engine/graph/place.hpp"
#include "engine/transforms/autodiff/derivatives.hpp"
#include "engine/transforms/autodiff/open_derivative.hpp"
#include "runtime/system/cpu.hpp"

namespace weft::transforms {
namespace {

using detail::Dual;

void become_alias(Node& node, const Array& twin) {
  detail::Operands old = std::exchange(node.operands, {Handle::retain(Handle::node(twin))});
  node.locks |= Handle::node(twin).locks;
  node.kind = ir::Primitive::reshape;
  node.op = {}, node.combine = {};
  node.attributes.clear();
  node.body.reset();
  engine::inherit_estimates(node, Handle::node(twin));
  std::ranges::for_each(old, detail::release);
}

class Forward final : public Watcher {
 public:
  Forward() : Watcher(false) {}

  Reply follow(Node& node, std::span<Node* const> results) override {
    std::vector<MaybeDifferential> tangents;
    for (Node*& operand : node.operands) {
      auto [primal, tangent] = split(*operand);
      detail::release(std::exchange(operand, Handle::take(std::move(primal))));
      node.locks |= operand->locks;
      tangents.push_back(std::move(tangent));
    }
    const auto is_inexact = [](const Node* x) { return ir::is_inexact(x->dtype); };
    if (std::ranges::none_of(results, is_inexact) || primitive::stops_gradients(node))
      return Reply::pass;

    const runtime::FloatMode mode;
    const engine::NotALoop rules_are_no_steps;
    Operation operation = operation_of(node);
    for (Node* operand : node.operands) operation.operands.push_back(Handle::to(*operand));
    operation.results = primitive::results_like(operation.form, operation.operands, operation.body);
    std::vector<MaybeDifferential> pushed(results.size());
    derivatives_of(operation.form).push_forward(operation, tangents, pushed);
    for (std::size_t k = 0; k < results.size(); ++k) {
      become_alias(*results[k], operation.results[k]);
      if (pushed[k] && is_inexact(results[k])) pair(*results[k], operation.results[k], *pushed[k]);
    }
    return Reply::replace;
  }

  bool watches(const Node& result) const override { return dual_of(result) != nullptr; }

  void pair(Node& node, const Array& primal, const Differential& tangent) {
    auto [amounts, selected] = tangent.fitted(node.shape);
    const auto dual = std::make_shared<Dual>(
        Dual{level, primal, astype(amounts, node.dtype), std::move(selected)});
    node.duals.push_back(dual);
    const std::lock_guard lock(mutex_);
    if (duals_.size() == duals_.capacity()) {
      std::erase_if(duals_, [](const auto& x) { return x.expired(); });
      duals_.reserve(2 * duals_.size());
    }
    duals_.push_back(dual);
  }

  std::pair<Array, MaybeDifferential> split(Node& node) const {
    const Dual* const dual = dual_of(node);
    if (dual == nullptr) return {Handle::to(node), {}};
    return {dual->primal, Differential{dual->tangent, dual->selected}};
  }

  /// An array that outlives the function keeps no tangent.
  void finish() {
    close();
    for (const std::lock_guard lock(mutex_); const std::weak_ptr<Dual>& known : duals_) {
      Dual ended{};
      if (const std::shared_ptr<Dual> dual = known.lock()) {
        const engine::GraphLock duals(detail::duals_lock);
        std::swap(*dual, ended);
      }
    }
    duals_ = {};
  }

 private:
  const Dual* dual_of(const Node& node) const {
    const auto found = std::ranges::find(node.duals, level, &Dual::level);
    return found != node.duals.end() ? found->get() : nullptr;
  }

  std::mutex mutex_;
  std::vector<std::weak_ptr<Dual>> duals_;
};

}  // namespace

std::pair<Arrays, std::vector<MaybeDifferential>> push_forward(const Function& f, Arrays inputs,
                                                               Differentials tangents) {
  const auto forward = std::make_shared<Forward>();
  const std::unique_ptr<Forward, void (*)(Forward*)> closer(forward.get(),
                                                            [](Forward* x) { x->finish(); });
  const auto variable = [&](const Array& x, const Differential& tangent) {
    const Array primal = primitive::same(x);
    Array fresh = primitive::alias(primal);
    forward->pair(Handle::node(fresh), primal, tangent);
    watch(Handle::node(fresh), forward);
    return fresh;
  };
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (tangents[k]) inputs[k] = variable(inputs[k], *tangents[k]);
  }
  const OpenDerivative open([&](const Array& x) { return variable(x, {stop_gradient(x)}); });
  Arrays outputs = f(inputs);
  std::vector<MaybeDifferential> results;
  for (Array& y : outputs) {
    auto [primal, tangent] = forward->split(Handle::node(y));
    if (tangent)
      tangent->amounts = primitive::placed(std::move(tangent->amounts), engine::place_of(y));
    y = primitive::placed(std::move(primal), engine::place_of(y));
    results.push_back(std::move(tangent));
  }
  return {std::move(outputs), std::move(results)};
}

}  // namespace weft::transforms
