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

#include <weft/state.hpp>

namespace weft {

/// A function of any number of arrays, for `vjp` and `jvp`.
using Function = std::function<Arrays(const Arrays&)>;

namespace detail {

/// One call of a function that `grad` or `value_and_grad` made.
class WEFT_API Differentiation {
 public:
  Differentiation(const char* name, const std::vector<Int>& argnums, std::size_t arguments);
  ~Differentiation();

  /// What the function receives for each of its arguments in turn.
  template <class T>
  decltype(auto) pass(const T& argument) {
    if constexpr (HoldsArrays<T>) {
      return pass_arrays(flat(argument), std::same_as<T, Array>).template take<T>();
    } else {
      pass_other();
      return argument;  // NOLINT(bugprone-return-const-ref-from-parameter): it outlives the call
    }
  }

  Arrays gradients(const Array& loss);

 private:
  struct Call;

  Flat pass_arrays(Flat argument, bool is_single);
  void pass_other();

  std::unique_ptr<Call> state_;
};

/// What `grad` and `value_and_grad` give.
template <class F, bool with_value, bool with_argnums>
class Gradient {
 public:
  Gradient(F f, std::vector<Int> argnums) : f_(std::move(f)), argnums_(std::move(argnums)) {}

  template <class First, class... Rest>
    requires(with_argnums || HoldsArrays<First>)
  [[nodiscard]] auto operator()(const First& first, const Rest&... rest) const {
    Differentiation call(with_value ? "value_and_grad" : "grad", argnums_, 1 + sizeof...(Rest));
    // Braces evaluate from left to right.
    using Passed = std::tuple<decltype(call.pass(first)), decltype(call.pass(rest))...>;
    auto value = std::apply(f_, Passed{call.pass(first), call.pass(rest)...});
    Arrays gradients = call.gradients(loss_in(value));
    if constexpr (!with_argnums) {
      return result(std::move(value),
                    flat(first).with(std::move(gradients)).template take<First>());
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

/// `f` as a Function of the arrays in something like `input`. It leaves its result in `output`.
template <class In, class F>
Function on_arrays(F& f, const Flat& input, Flat& output) {
  return [&](const Arrays& x) {
    return (output = flat(f(input.with(x).template take<In>()))).arrays();
  };
}

}  // namespace detail

/// The gradient of `f`, which returns one float element, in its first argument, and of that type:
/// an Array, or a struct, tuple or vector of them. What `f` captures is constant, even if it is
/// also an argument.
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

/// The same for a function from one Array, struct or tuple to another.
template <class F, detail::HoldsArrays In, detail::HoldsArrays Out>
[[nodiscard]] std::pair<Out, In> vjp(F&& f, const In& input, const Out& cotangent) {
  const detail::Flat x = detail::flat(input), direction = detail::flat(cotangent);
  detail::Flat y;
  const auto typed = [&](const In& given) -> Out {
    Out result = f(given);
    detail::flat(result).require_same_partitions("vjp", direction);
    return result;
  };
  auto [outputs, gradients] =
      detail::reverse_mode(detail::on_arrays<In>(typed, x, y), x.arrays(), direction.arrays());
  return {y.with(std::move(outputs)).template take<Out>(),
          x.with(std::move(gradients)).template take<In>()};
}

/// The outputs of a Function, and the rate at which each changes as the inputs move by `tangents`.
template <class F>
[[nodiscard]] std::pair<Arrays, Arrays> jvp(F&& f, const Arrays& inputs, const Arrays& tangents) {
  return detail::forward_mode([&f](const Arrays& x) -> Arrays { return f(x); }, inputs, tangents);
}

/// The same for a function from one Array, struct or tuple to another. `jvp(grad(f), x, v)` is the
/// Hessian times `v`.
template <class F, detail::HoldsArrays In>
[[nodiscard]] auto jvp(F&& f, const In& input, const In& tangent) {
  using Out = std::remove_cvref_t<decltype(f(input))>;
  const detail::Flat x = detail::flat(input), direction = detail::flat(tangent);
  x.require_same_partitions("jvp", direction);
  detail::Flat y;
  auto [outputs, tangents] =
      detail::forward_mode(detail::on_arrays<In>(f, x, y), x.arrays(), direction.arrays());
  return std::pair(y.with(std::move(outputs)).template take<Out>(),
                   y.with(std::move(tangents)).template take<Out>());
}

/// The same values, which every transform takes for a constant.
[[nodiscard]] WEFT_API Array stop_gradient(const Array& x);

}  // namespace weft
