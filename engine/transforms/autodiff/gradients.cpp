// The gradient transforms: checking their arguments, and running a function under a tape.
#include <algorithm>
#include <optional>
#include <string>

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>
#include <weft/gradients.hpp>
#include <weft/interpreter.hpp>

#include "engine/graph/fail.hpp"
#include "engine/graph/watcher.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/shapes.hpp"
#include "engine/transforms/autodiff/forward.hpp"
#include "engine/transforms/autodiff/open_derivative.hpp"
#include "engine/transforms/autodiff/tape.hpp"

namespace weft {

using namespace ops;
using transforms::MaybeDifferential;
using transforms::Tape;

namespace {

/// `what` names the array in an error, and may use `numbers`.
template <class... Numbers>
const Array& checked_float(const char* name, const Array& x, const char* what, Numbers... numbers) {
  require_fixed(name, x);
  if (is_inexact(x.dtype())) return x;  // NOLINT(bugprone-return-const-ref-from-parameter)
  fail<DTypeError>(name, "{} is {}, but only floats can be differentiated; use astype",
                   fmt::format(fmt::runtime(what), numbers...), x.dtype());
}

std::vector<MaybeDifferential> differentials(const Arrays& arrays) {
  std::vector<MaybeDifferential> result;
  for (const Array& x : arrays) result.emplace_back(transforms::Differential{x});
  return result;
}

Arrays amounts(std::vector<MaybeDifferential> derivatives, const Arrays& owners) {
  Arrays result;
  for (MaybeDifferential& d : derivatives)
    result.push_back(d ? std::move(d->amounts) : zeros_like(owners[result.size()]));
  return result;
}

/// Tangents or cotangents must match the arrays that they belong to one by one.
void check_directions(const char* name, const char* direction, const Arrays& directions,
                      const char* owner, const Arrays& owners) {
  if (directions.size() != owners.size()) {
    fail<ValueError>(name, "the number of {}s is {}, but that of {}s is {}", direction,
                     directions.size(), owner, owners.size());
  }
  for (std::size_t k = 0; k < owners.size(); ++k) {
    if (directions[k].shape() != owners[k].shape()) {
      fail<ShapeError>(name, "{0} {1} has shape {2}, but {3} {1} has shape {4}", direction, k,
                       shape_of(directions[k]), owner, shape_of(owners[k]));
    }
    if (is_inexact(owners[k].dtype()) &&
        (!is_inexact(directions[k].dtype()) ||
         !casts_in_kind(directions[k].dtype(), owners[k].dtype()))) {
      fail<DTypeError>(name, "{0} {1} is {2}, but {3} {1} is {4}; use astype", direction, k,
                       directions[k].dtype(), owner, owners[k].dtype());
    }
  }
}

struct TapedCall {
  TapedCall(const Function& f, const Arrays& inputs) {
    for (const Array& x : inputs)
      variables.push_back(tape.variable(checked_float("vjp", x, "input {}", variables.size())));
    const transforms::OpenDerivative open([this](const Array& x) { return tape.variable(x); });
    outputs = f(variables);
  }

  Arrays pull_back(const Arrays& cotangents) {
    check_directions("vjp", "cotangent", cotangents, "output", outputs);
    return amounts(tape.pull_back(outputs, differentials(cotangents), variables), variables);
  }

  Tape tape;
  Arrays variables, outputs;
};

}  // namespace

namespace detail {

struct Differentiation::Call {
  /// Moves on to the next argument, and gives the list for its variables if it is to have any.
  Arrays* next_argument() {
    const auto chosen = std::ranges::find(argnums, ++argument, &Int::value);
    return chosen == argnums.end() ? nullptr : &variables[chosen - argnums.begin()];
  }

  const char* name;
  const std::vector<Int>& argnums;
  std::vector<Arrays> variables;  ///< for each of `argnums`
  std::int64_t argument = -1;
  Tape tape{};
  std::optional<transforms::OpenDerivative> open{
      std::in_place, [this](const Array& x) { return tape.variable(x); }};
};

Differentiation::Differentiation(const char* name, const std::vector<Int>& argnums,
                                 std::size_t arguments)
    : state_(new Call{name, argnums, std::vector<Arrays>(argnums.size())}) {
  for (const std::int64_t number : argnums) {
    if (number < 0 || std::cmp_greater_equal(number, arguments)) {
      fail<ValueError>(name, "argnums names argument {}, but the call has arguments 0 to {}",
                       number, arguments - 1);
    }
    if (std::ranges::count(argnums, number, &Int::value) > 1) {
      fail<ValueError>(name, "argnums names argument {} twice", number);
    }
  }
}

Differentiation::~Differentiation() = default;

Flat Differentiation::pass_arrays(Flat argument, bool is_single) {
  Arrays* chosen = state_->next_argument();
  if (chosen == nullptr) return argument;
  for (const Array& x : argument.arrays()) {
    checked_float(state_->name, x, is_single ? "argument {1}" : "array {} of argument {}",
                  chosen->size(), state_->argument);
    chosen->push_back(state_->tape.variable(x));
  }
  return argument.with(*chosen);
}

void Differentiation::pass_other() {
  if (state_->next_argument() != nullptr) {
    fail<DTypeError>(state_->name,
                     "argument {} must be an Array, or hold arrays, to be differentiated",
                     state_->argument);
  }
}

Arrays Differentiation::gradients(const Array& loss) {
  if (loss.size() != 1) {
    fail<ShapeError>(state_->name,
                     "the function's result must have one element, but has shape {}; sum it, or "
                     "use vjp",
                     shape_of(loss));
  }
  if (!is_float(loss.dtype())) {
    fail<DTypeError>(state_->name, "the function's result must be a float, not {}", loss.dtype());
  }
  state_->open.reset();
  Arrays all;
  for (const Arrays& some : state_->variables) all.insert(all.end(), some.begin(), some.end());
  return amounts(state_->tape.pull_back({&loss, 1}, differentials({ones_like(loss)}), all), all);
}

std::pair<Arrays, Arrays> reverse_mode(const Function& f, const Arrays& inputs,
                                       const Arrays& cotangents) {
  TapedCall call(f, inputs);
  Arrays derivatives = call.pull_back(cotangents);
  return {std::move(call.outputs), std::move(derivatives)};
}

std::pair<Arrays, Function> linearise(const Function& f, const Arrays& inputs) {
  const auto call = std::make_shared<TapedCall>(f, inputs);
  call->tape.keep();
  return {call->outputs, [call](const Arrays& cotangents) { return call->pull_back(cotangents); }};
}

void require_no_derivative(const Array& x) {
  const Node& node = Handle::node(x);
  if (transforms::is_watched(node) && !transforms::is_traced(node))
    throw TraceError(
        "an array that is being differentiated was converted, which would lose its derivative. "
        "Use Weft's functions on it, or else read it with item() or through stop_gradient");
}

std::pair<Arrays, Arrays> forward_mode(const Function& f, const Arrays& inputs,
                                       const Arrays& tangents) {
  for (std::size_t k = 0; k < inputs.size(); ++k) checked_float("jvp", inputs[k], "input {}", k);
  check_directions("jvp", "tangent", tangents, "input", inputs);
  auto [outputs, pushed] = transforms::push_forward(f, inputs, differentials(tangents));
  for (const Array& y : outputs) require_fixed("jvp", y);
  Arrays derivatives = amounts(std::move(pushed), outputs);
  return {std::move(outputs), std::move(derivatives)};
}

}  // namespace detail

Array stop_gradient(const Array& x) {
  return transforms::is_watched(detail::Handle::node(x)) ? primitive::stop_gradient(x)
                                                         : primitive::same(x);
}

}  // namespace weft
