// `cond`, as two loops that take one step between them.
#include <algorithm>

#include <weft/elementwise.hpp>
#include <weft/loops.hpp>

#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/shapes.hpp"
#include "engine/transforms/control/state_checks.hpp"
#include "engine/transforms/stage.hpp"

namespace weft::detail {
namespace {

using namespace ops;
using namespace transforms;
using ir::NodeId;
using ir::Primitive;

/// A branch that works on no more elements than this costs less than choosing it would.
constexpr std::int64_t most_selected = 64;

struct Branch {
  Closure closure;
  std::vector<std::int64_t> layout;
  Arrays like;  ///< of its results' shapes and dtypes; weak where they are

  const ir::Graph& graph() const { return closure.body.graph; }

  /// Whether it may as well run when it is not taken.
  bool is_light() const {
    return std::ranges::all_of(graph().nodes,
                               [](const ir::Node& node) {
                                 return node.operands.empty() || (node.size() <= most_selected &&
                                                                  node.kind != Primitive::check &&
                                                                  node.kind != Primitive::loop &&
                                                                  node.kind != Primitive::call &&
                                                                  node.kind != Primitive::reduce);
                               }) &&
           std::ranges::all_of(like, [](const Array& y) { return y.size() <= most_selected; });
  }

  /// The captured array that a result is, or is an update of. Else null.
  const Array* origin_of(std::size_t result) const {
    NodeId id = closure.body.outputs[result];
    const auto keeps = [&](const ir::Node& node) {
      if (node.kind == Primitive::reshape)
        return node.attributes.empty() && node.shape == graph()[node.operands[0]].shape;
      return node.kind == Primitive::update || node.kind == Primitive::scatter;
    };
    while (keeps(graph()[id])) id = graph()[id].operands[0];
    const int capture = closure.body.sources[id].capture;
    return capture == ir::none ? nullptr : &closure.captures[capture];
  }
};

Branch trace_branch(const FlatFunction& f, const Flat& operands) {
  Branch branch;
  branch.closure = trace_step(1, {}, [&](const Array& /*counter*/, const Arrays& /*state*/) {
    Flat results = f(operands);
    Arrays outputs = results.arrays();
    for (const Array& y : outputs) {
      require_fixed("cond", y);
      branch.like.push_back(constant(0, y.dtype(), shape_of(y)));
      Handle::node(branch.like.back()).weakly_typed = is_weakly_typed(y);
    }
    branch.layout = std::move(results.layout);
    return outputs;
  });
  return branch;
}

/// A result that is a number in one branch takes its dtype from the other.
Flat settle_dtypes(const Branch& branch, const Branch& other) {
  Arrays like = branch.like;
  for (std::size_t k = 0; k < std::min(like.size(), other.like.size()); ++k) {
    if (is_weakly_typed(like[k])) like[k] = constant(0, result_type(like[k], other.like[k]));
  }
  Flat structure;
  structure.layout = branch.layout;
  return structure.with(std::move(like));
}

}  // namespace

Flat stage_cond(const Operand& predicate, const FlatFunction& if_true, const FlatFunction& if_false,
                const Flat& operands) {
  const Array holds = as_condition("cond", as_array(predicate));
  const Branch yes = trace_branch(if_true, operands), no = trace_branch(if_false, operands);
  const Flat results = settle_dtypes(yes, no);
  require_alike("cond", results, "if true", settle_dtypes(no, yes), "if false");

  Arrays state = results.arrays();
  const auto run = [&](const Branch& branch, const Arrays& captures) {
    Arrays outputs = Instance(branch.closure.body, captures).build(branch.closure.body.outputs);
    for (std::size_t k = 0; k < outputs.size(); ++k)
      outputs[k] = astype(outputs[k], state[k].dtype());
    return outputs;
  };
  if (yes.is_light() && no.is_light()) {
    const Arrays a = run(yes, yes.closure.captures), b = run(no, no.closure.captures);
    for (std::size_t k = 0; k < state.size(); ++k) state[k] = where(holds, a[k], b[k]);
    return results.with(std::move(state));
  }

  // A result that starts as one of the arrays given is updated in place, or left as it is.
  for (std::size_t k = 0; k < state.size(); ++k) {
    const Array* origin = yes.origin_of(k) != nullptr ? yes.origin_of(k) : no.origin_of(k);
    state[k] = origin != nullptr && origin->dtype() == state[k].dtype()
                   ? *origin
                   : primitive::unset(shape_of(state[k]), state[k].dtype());
  }
  const Arrays first = state;
  for (const Branch* branch : {&yes, &no}) {
    state = stage({astype(branch == &yes ? holds : !holds, int64), 1}, state,
                  [&](const Array& /*counter*/, const Arrays& given) {
                    Arrays captures = branch->closure.captures;
                    for (Array& x : captures) {
                      const auto found = std::ranges::find_if(first, [&](const Array& y) {
                        return &Handle::node(x) == &Handle::node(y);
                      });
                      if (found != first.end()) x = given[found - first.begin()];
                    }
                    return run(*branch, captures);
                  });
  }
  return results.with(std::move(state));
}

}  // namespace weft::detail
