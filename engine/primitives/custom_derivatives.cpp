// Nodes that own a body, which their derivative runs: `checkpoint` and `custom_vjp`.
//
// Their slots are their values, which are built at once and hidden from differentiation. So they
// fuse as if the node were not there, and simplifying drops it.
#include <algorithm>
#include <iterator>
#include <utility>

#include <weft/creation.hpp>
#include <weft/custom_derivatives.hpp>
#include <weft/reductions.hpp>

#include "engine/graph/fail.hpp"
#include "engine/primitives/owner.hpp"
#include "engine/transforms/autodiff/forward.hpp"
#include "engine/transforms/autodiff/tape.hpp"
#include "engine/transforms/body.hpp"
#include "engine/transforms/stage.hpp"
#include "engine/transforms/vmap/vectorise.hpp"

namespace weft {
namespace {

using namespace rules;

using detail::Flat;

/// Some leaves of a function's arguments or results.
class Chosen {
 public:
  Chosen(const Flat& flat, const std::function<bool(const Array&)>& test) {
    for (std::size_t k = 0; k < flat.leaves.size(); ++k) {
      const Array x = detail::as_array(flat.leaves[k]);
      if (x.size() > 0 && !is_weak(x) && test(x))
        places.push_back(k), arrays.push_back(primitive::same(x));
    }
  }

  /// `flat`, with these in the places of the chosen ones.
  Flat replaced(Flat flat, const auto& others) const {
    for (std::size_t k = 0; k < places.size(); ++k) flat.leaves[places[k]] = others[k];
    return flat;
  }

  std::vector<Operand> stand_ins(const Tracing& tracing) const {
    return tracing.tracer->stand_ins(std::vector<Operand>(arrays.begin(), arrays.end()));
  }

  std::vector<std::size_t> places;
  Arrays arrays;
};

bool has_floats(const Array& x) { return is_inexact(x.dtype()); }
bool is_followed(const Array& x) { return is_watched(Handle::node(x)); }

Arrays hidden(Arrays arrays) {
  for (Array& x : arrays) x = stop_gradient(x);
  return arrays;
}

/// The values, as results of a node that owns the body. Its derivative reads `kept` of the inputs.
Arrays own(Primitive kind, Body body, const Arrays& inputs, std::size_t kept,
           const Arrays& values) {
  if (values.empty() || std::ranges::none_of(inputs, is_followed)) return values;
  const ir::Node form{kind, int64, {}, {}, {std::ssize(values), static_cast<std::int64_t>(kept)}};
  return primitive::results_like(form, followed_by(inputs, values),
                                 std::make_shared<const Body>(std::move(body)));
}

Arrays amounts_in(Differentials differentials) {
  Arrays amounts;
  for (const MaybeDifferential& d : differentials) {
    if (d) amounts.push_back(d->amounts);
  }
  return amounts;
}

/// Its body is the function.
struct Checkpoint final : Owner {
  void push_forward(const Operation& operation, Differentials tangents,
                    std::span<MaybeDifferential> results) const override {
    const auto body = [&](const Arrays& inputs) { return instantiate(*operation.body, inputs); };
    std::ranges::move(
        transforms::push_forward(body, followed_by(inputs_of(operation), {}), tangents).second,
        results.begin());
  }

  // The barriers have the function computed again when its cotangents are there, and all of its
  // shares straight after, so that one checkpoint's arrays are alive at a time.
  void pull_back(const Operation& operation, Differentials cotangents,
                 Cotangents& sums) const override {
    Tape tape;
    const Arrays earlier = amounts_in(cotangents);
    Arrays inputs, owners, variables;
    for (const Array& x : inputs_of(operation)) {
      const bool is_argument = inputs.size() >= operation.body->captures;
      Array& input = inputs.emplace_back(is_argument ? primitive::barrier(x, earlier) : x);
      if (!sums.wants(x)) continue;
      owners.push_back(x);
      variables.push_back(input = tape.variable(input, sums.tracks(x)));
    }
    const std::vector shares =
        tape.pull_back(instantiate(*operation.body, inputs), cotangents, variables);
    const Arrays all = amounts_in(shares);
    for (std::size_t k = 0; k < shares.size(); ++k) {
      if (shares[k])
        sums.add(owners[k], {primitive::barrier(shares[k]->amounts, all), shares[k]->selected});
    }
  }

  Results batch(const Batch& batch) const override {
    std::vector<Mapped> inputs(
        batch.operands.begin(),
        batch.operands.end() - static_cast<std::ptrdiff_t>(batch.form.slots()));
    Arrays arrays;
    for (const Mapped& x : inputs) arrays.push_back(x.array);
    Results results;
    const auto whole_batch = [&](const Arrays& given) {
      for (std::size_t k = 0; k < given.size(); ++k) inputs[k].array = given[k];
      Arrays outputs;
      for (const Mapped& y : vectorise(*batch.source.body, inputs, batch.size, batch.active))
        outputs.push_back(y.array), results.push_back({{}, y.is_mapped});
      return outputs;
    };
    for (std::size_t k = 0; Array & y : checkpoint(whole_batch)(arrays))
      results[k++].array = std::move(y);
    return results;
  }
};

/// A derivative that passed through a slot, which hides how it depends on the arguments. So it
/// becomes the result of a node that has no backward function, and refuses to go on in them.
Differential last_derivative(const Operation& operation, const Differential& d) {
  const std::span inputs = Owner::inputs_of(operation).subspan(operation.body->captures);
  if (operation.body->outputs.empty()) return d;
  return {own(Primitive::custom_vjp, {}, {inputs.begin(), inputs.end()}, 0, {d.amounts})[0],
          d.selected};
}

[[noreturn]] void refuse_mixed_derivative() {
  fail<ValueError>("custom_vjp",
                   "a derivative in what the function captured cannot be differentiated in its "
                   "arguments; make the capture an argument");
}

/// Its body is the backward function, which has captured the residuals. What the function itself
/// captured is differentiated as usual, through the slots.
struct CustomVjp final : Owner {
  void push_forward(const Operation& operation, Differentials tangents,
                    std::span<MaybeDifferential> results) const override {
    const Body& body = *operation.body;
    if (body.outputs.empty() && !amounts_in(tangents.first(inputs_of(operation).size())).empty())
      refuse_mixed_derivative();
    const auto backward = [&](const Arrays& g) {
      return instantiate(body, followed_by(std::span(operation.operands).first(body.captures), g));
    };
    std::ranges::move(transposed(backward, operation.results, tangents.subspan(body.captures)),
                      results.begin());
    for (std::size_t k = 0; k < results.size(); ++k) {
      if (const MaybeDifferential& t = tangents.last(results.size())[k])
        accumulate(results[k], last_derivative(operation, *t));
    }
  }

  void pull_back(const Operation& operation, Differentials cotangents,
                 Cotangents& sums) const override {
    const Body& body = *operation.body;
    const std::span operands = operation.operands;
    const auto wants = [&](const Array& x) { return sums.wants(x); };
    if (body.outputs.empty() && std::ranges::any_of(inputs_of(operation), wants))
      refuse_mixed_derivative();
    Arrays g;
    for (const Array& slot : operands.last(cotangents.size())) {
      const MaybeDifferential& given = cotangents[g.size()];
      g.push_back(or_none(given, slot).amounts);
      if (given && sums.wants(slot)) sums.add(slot, last_derivative(operation, *given));
    }
    const Arrays shares = instantiate(body, followed_by(operands.first(body.captures), g));
    for (std::size_t k = 0; k < shares.size(); ++k) {
      if (sums.wants(operands[body.captures + k]))
        sums.add(operands[body.captures + k], {shares[k]});
    }
  }

  Results batch(const Batch& batch) const override {
    const Body& body = *batch.source.body;
    const std::size_t first_slot = batch.operands.size() - batch.form.slots();
    Arrays arguments, values;
    for (std::size_t k = body.captures; k < first_slot; ++k)
      arguments.push_back(batch.operands[k].array);
    for (std::size_t k = first_slot; k < batch.operands.size(); ++k)
      values.push_back(batch.whole(k));
    Closure backward;
    if (!body.outputs.empty()) {
      const Tracing tracing;
      std::vector<Mapped> inputs(
          batch.operands.begin(),
          batch.operands.begin() + static_cast<std::ptrdiff_t>(body.captures));
      for (const Operand& g :
           tracing.tracer->stand_ins(std::vector<Operand>(values.begin(), values.end())))
        inputs.push_back({detail::as_array(g)});
      Arrays shares;
      for (const Mapped& share : vectorise(body, inputs, batch.size, batch.active)) {
        const Array each = share.whole(batch.size);
        shares.push_back(batch.operands[body.captures + shares.size()].is_mapped ? each
                                                                                 : sum(each, 0));
      }
      backward = tracing.close(shares);
    }
    const Arrays inputs = followed_by(backward.captures, arguments);
    const std::size_t kept = std::cmp_greater(batch.form.attributes[1].guess(), body.captures)
                                 ? inputs.size()
                                 : backward.captures.size();
    Results results;
    for (Array& y : own(Primitive::custom_vjp, std::move(backward.body), inputs, kept, values))
      results.push_back({std::move(y)});
    return results;
  }
};

/// Whether one differentiation alone follows the arrays, so that residuals need no derivatives.
bool is_first_order(const Arrays& arrays) {
  std::vector<const Watcher*> open;
  for (const Array& x : arrays) {
    if (!Handle::node(x).watchers) continue;
    for (const auto& watcher : *Handle::node(x).watchers) {
      if (watcher->is_open()) open.push_back(watcher.get());
    }
  }
  return std::ranges::all_of(open, [&](const Watcher* x) { return x == open[0] && !x->traces(); });
}

Arrays checked_cotangents(const Flat& given, const Flat& arguments, const Chosen& inputs) {
  if (given.leaves.size() != arguments.leaves.size()) {
    fail<ValueError>("custom_vjp",
                     "the backward function gives {} cotangents, but the call has {} arrays",
                     given.leaves.size(), arguments.leaves.size());
  }
  Arrays cotangents;
  for (const std::size_t k : inputs.places) {
    const Array g = detail::as_array(given.leaves[k]), &x = inputs.arrays[cotangents.size()];
    if (shape_of(g) != shape_of(x))
      fail<ShapeError>("custom_vjp", "cotangent {0} has shape {1}, but array {0} has shape {2}", k,
                       shape_of(g), shape_of(x));
    if (!has_floats(g))
      fail<DTypeError>("custom_vjp", "cotangent {0} is {1}, but array {0} is {2}; use astype", k,
                       g.dtype(), x.dtype());
    cotangents.push_back(primitive::same(g));
  }
  return cotangents;
}

}  // namespace

const primitive::Definition primitive::checkpoint_rules = define<Checkpoint>();
const primitive::Definition primitive::custom_vjp_rules = define<CustomVjp>();

Flat detail::call_checkpointed(Flat arguments, const FlatFunction& f) {
  const Chosen given(arguments, [](const Array&) { return true; });
  const Tracing tracing;
  Flat results = f(given.replaced(std::move(arguments), given.stand_ins(tracing)));
  const Chosen outputs(
      results, [&](const Array& x) { return is_watched_by(Handle::node(x), *tracing.tracer); });
  auto [body, captures] = tracing.close(outputs.arrays);
  const Arrays inputs = followed_by(captures, given.arrays),
               values = instantiate(body, hidden(inputs));
  return outputs.replaced(std::move(results), own(Primitive::checkpoint, std::move(body), inputs,
                                                  inputs.size(), values));
}

Flat detail::call_custom_vjp(Flat arguments, const FlatFunction& f,
                             const std::function<Linearised(Flat)>& forward) {
  const Chosen given(arguments, has_floats);
  if (std::ranges::none_of(given.arrays, is_followed)) return f(std::move(arguments));
  const Flat unseen = given.replaced(arguments, hidden(given.arrays));
  const bool needs_one_call = is_first_order(given.arrays);
  auto [results, backward] = forward(needs_one_call ? unseen : arguments);
  if (!needs_one_call) results = f(unseen);

  const Chosen outputs(results, has_floats);
  Flat cotangents = results;
  for (Operand& leaf : cotangents.leaves) leaf = zeros_like(as_array(leaf));
  const Tracing tracing;
  const Flat shares = backward(outputs.replaced(std::move(cotangents), outputs.stand_ins(tracing)));
  auto [body, captures] = tracing.close(checked_cotangents(shares, arguments, given));
  const Arrays inputs = followed_by(captures, given.arrays);
  const std::size_t kept =
      std::ranges::any_of(outputs.arrays, is_followed) ? inputs.size() : captures.size();
  return outputs.replaced(std::move(results), own(Primitive::custom_vjp, std::move(body), inputs,
                                                  kept, outputs.arrays));
}

}  // namespace weft
