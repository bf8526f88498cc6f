// Derivatives of functions of arrays. They are built from ordinary operations, so they fuse, and
// the transforms nest in any order.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/array.hpp>

namespace weft {

/// A function of any number of arrays, for `vjp` and `jvp`.
using Function = std::function<Arrays(const Arrays&)>;

namespace detail {

template <class T>
concept ArrayOrArrays = std::same_as<T, Array> || std::same_as<T, Arrays>;

/// One call of a function that `grad` or `value_and_grad` made.
class WEFT_API Differentiation {
 public:
  Differentiation(const char* name, const std::vector<Int>& argnums, std::size_t arguments);
  ~Differentiation();

  /// What the function receives for each of its arguments in turn.
  Array pass(const Array& argument);
  Arrays pass(const Arrays& argument);
  template <class T>
  const T& pass(const T& argument) {
    pass_other();
    return argument;  // NOLINT(bugprone-return-const-ref-from-parameter): it outlives the call
  }

  Arrays gradients(const Array& loss);

 private:
  struct State;

  void pass_other();

  std::unique_ptr<State> state_;
};

/// What `grad` and `value_and_grad` give.
template <class F, bool with_value, bool with_argnums>
class Gradient {
 public:
  Gradient(F f, std::vector<Int> argnums) : f_(std::move(f)), argnums_(std::move(argnums)) {}

  template <class First, class... Rest>
    requires(with_argnums || ArrayOrArrays<First>)
  [[nodiscard]] auto operator()(const First& first, const Rest&... rest) const {
    Differentiation call(with_value ? "value_and_grad" : "grad", argnums_, 1 + sizeof...(Rest));
    // Braces evaluate from left to right.
    using Passed = std::tuple<decltype(call.pass(first)), decltype(call.pass(rest))...>;
    auto value = std::apply(f_, Passed{call.pass(first), call.pass(rest)...});
    Arrays gradients = call.gradients(loss_in(value));
    if constexpr (!with_argnums && std::same_as<First, Array>) {
      return result(std::move(value), std::move(gradients.front()));
    } else {
      return result(std::move(value), std::move(gradients));
    }
  }

 private:
  template <class Value>
  static const Array& loss_in(const Value& value) {
    if constexpr (std::same_as<Value, Array>) {
      return value;  // NOLINT(bugprone-return-const-ref-from-parameter): never a temporary
    } else {
      return std::get<0>(value);
    }
  }

  template <class Value, class Gradients>
  static auto result([[maybe_unused]] Value value, Gradients gradients) {
    if constexpr (with_value) {
      return std::pair(std::move(value), std::move(gradients));
    } else {
      return gradients;
    }
  }

  mutable F f_;
  std::vector<Int> argnums_;
};

WEFT_API std::pair<Arrays, Arrays> reverse_mode(const Function& f, const Arrays& inputs,
                                                const Arrays& cotangents);
WEFT_API std::pair<Arrays, Arrays> forward_mode(const Function& f, const Arrays& inputs,
                                                const Arrays& tangents);

template <class F>
std::pair<Array, Array> on_one_array(decltype(reverse_mode) mode, F& f, const Array& input,
                                     const Array& direction) {
  auto [outputs, derivatives] =
      mode([&f](const Arrays& x) { return Arrays{f(x.front())}; }, {input}, {direction});
  return {std::move(outputs.front()), std::move(derivatives.front())};
}

}  // namespace detail

/// The gradient of `f`, which returns one float element, in its first argument: an Array for an
/// Array, and Arrays for Arrays. What `f` captures is constant, even if it is also an argument.
///
///     auto slope = grad([](const Array& x) { return (x * x).sum(); })(x);  // 2 * x
template <class F>
[[nodiscard]] detail::Gradient<F, false, false> grad(F f) {
  return {std::move(f), {0}};
}

/// The gradients in the C++ arguments at `argnums`, in that order, as one flat Arrays.
template <class F>
[[nodiscard]] detail::Gradient<F, false, true> grad(F f, detail::List<detail::Int> argnums) {
  return {std::move(f), std::move(argnums.items)};
}

/// As `grad`, but the call gives a pair of what `f` returned and the gradient. `f` may return a
/// pair or a tuple whose first part is the loss.
template <class F>
[[nodiscard]] detail::Gradient<F, true, false> value_and_grad(F f) {
  return {std::move(f), {0}};
}

/// The same for the arguments at `argnums`.
template <class F>
[[nodiscard]] detail::Gradient<F, true, true> value_and_grad(F f,
                                                             detail::List<detail::Int> argnums) {
  return {std::move(f), std::move(argnums.items)};
}

/// The outputs of a Function, and for each input the gradient of the sum of the outputs weighted
/// by `cotangents`.
template <class F>
[[nodiscard]] std::pair<Arrays, Arrays> vjp(F&& f, const Arrays& inputs, const Arrays& cotangents) {
  return detail::reverse_mode([&f](const Arrays& x) -> Arrays { return f(x); }, inputs, cotangents);
}

/// The same for a function from one Array to one.
template <class F, std::same_as<Array> One>
[[nodiscard]] std::pair<Array, Array> vjp(F&& f, const One& input, const One& cotangent) {
  return detail::on_one_array(detail::reverse_mode, f, input, cotangent);
}

/// The outputs of a Function, and the rate at which each changes as the inputs move by `tangents`.
template <class F>
[[nodiscard]] std::pair<Arrays, Arrays> jvp(F&& f, const Arrays& inputs, const Arrays& tangents) {
  return detail::forward_mode([&f](const Arrays& x) -> Arrays { return f(x); }, inputs, tangents);
}

/// The same for a function from one Array to one. `jvp(grad(f), x, v)` is the Hessian times `v`.
template <class F, std::same_as<Array> One>
[[nodiscard]] std::pair<Array, Array> jvp(F&& f, const One& input, const One& tangent) {
  return detail::on_one_array(detail::forward_mode, f, input, tangent);
}

/// The same values, which every transform takes for a constant.
[[nodiscard]] WEFT_API Array stop_gradient(const Array& x);

}  // namespace weft
