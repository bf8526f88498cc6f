// Loops and branches that are part of the graph. A body is traced once, however many steps there
// are.
//
// State is an Array, or a struct, tuple or vector of arrays, and a body gives it back with the same
// shapes and dtypes. As under `compile`, a body cannot read the values of what it is given.
#pragma once

#include <functional>
#include <tuple>
#include <utility>

#include <weft/state.hpp>

namespace weft {

/// Whether a scan starts from the last element.
enum class Direction : bool { forward, reverse };

namespace detail {

/// A first state, with arrays for the numbers in it, but for those in a struct.
template <class T>
T as_state(T state) {
  return state;
}
template <Scalar T>
Array as_state(T number) {
  return as_array(number);
}
template <class A, class B>
auto as_state(std::pair<A, B> both) {
  return std::pair(as_state(std::move(both.first)), as_state(std::move(both.second)));
}
template <class... Parts>
auto as_state(std::tuple<Parts...> all) {
  return std::apply([](Parts&... parts) { return std::make_tuple(as_state(std::move(parts))...); },
                    all);
}
template <class T>
using StateOf = decltype(as_state(std::declval<T>()));

using FlatPair = std::pair<Flat, Flat>;

WEFT_API Flat stage_fori(const Operand& lower, const Operand& upper,
                         const std::function<Flat(const Array&, Flat)>& body, Flat state);
WEFT_API Flat stage_while(const std::function<Array(Flat)>& condition, const FlatFunction& body,
                          Flat state);
WEFT_API FlatPair stage_scan(const std::function<FlatPair(Flat, Flat)>& body, Flat carry,
                             const Flat& xs, Direction direction);
WEFT_API Flat stage_cond(const Operand& predicate, const FlatFunction& if_true,
                         const FlatFunction& if_false, const Flat& operands);
WEFT_API Flat stage_associative_scan(const std::function<Flat(Flat, Flat)>& combine, const Flat& xs,
                                     Direction direction, int axis);

}  // namespace detail

/// `for (i = lower; i < upper; ++i) state = body(i, state)`. The bounds are integers or 0-d arrays.
/// `i` is a 0-d array, which takes the dtype of what it meets, as a C++ number does.
///
///     const auto step = [&](const Array& i, Array u) { return u.at(i).add(c[i] * u[i - 1]); };
///     u = fori_loop(1, n, step, u);
template <class Body, class State>
[[nodiscard]] auto fori_loop(const Operand& lower, const Operand& upper, Body&& body, State state) {
  using S = detail::StateOf<State>;
  const auto step = [&](const Array& i, detail::Flat x) {
    return detail::flat<S>(body(i, x.take<S>()));
  };
  return detail::stage_fori(lower, upper, step, detail::flat(detail::as_state(std::move(state))))
      .template take<S>();
}

/// `while (condition(state)) state = body(state)`. The condition gives one element.
template <class Condition, class Body, class State>
[[nodiscard]] auto while_loop(Condition&& condition, Body&& body, State state) {
  using S = detail::StateOf<State>;
  const auto test = [&](detail::Flat x) -> Array { return condition(x.take<S>()); };
  const auto step = [&](detail::Flat x) { return detail::flat<S>(body(x.take<S>())); };
  return detail::stage_while(test, step, detail::flat(detail::as_state(std::move(state))))
      .template take<S>();
}

/// Goes along the first axis of the arrays in `xs`. `body(carry, x)` gives a pair of the next carry
/// and an output. The result is a pair of the last carry, and the outputs stacked.
///
///     auto [last, smooth] = scan([](const Array& mean, const Array& x) {
///       const Array next = 0.9 * mean + 0.1 * x;
///       return std::pair(next, next);
///     }, signal[0], signal);
template <class Body, class Carry, detail::HoldsArrays Xs>
[[nodiscard]] auto scan(Body&& body, Carry carry, const Xs& xs,
                        Direction direction = Direction::forward) {
  using C = detail::StateOf<Carry>;
  using Y = std::remove_cvref_t<
      std::tuple_element_t<1, decltype(body(std::declval<C>(), std::declval<Xs>()))>>;
  const auto step = [&](detail::Flat state, detail::Flat x) {
    auto both = body(state.take<C>(), x.take<Xs>());
    return detail::FlatPair(detail::flat<C>(std::get<0>(std::move(both))),
                            detail::flat(std::get<1>(both)));
  };
  auto [last, ys] = detail::stage_scan(step, detail::flat(detail::as_state(std::move(carry))),
                                       detail::flat(xs), direction);
  return std::pair<C, Y>{last.template take<C>(), ys.template take<Y>()};
}

/// `predicate ? if_true(operands...) : if_false(operands...)`. Both are traced, and give arrays of
/// the same shapes and dtypes. The one that is not taken raises no IndexError, and adds nothing to
/// a gradient.
template <class IfTrue, class IfFalse, class... Operands>
[[nodiscard]] auto cond(const Operand& predicate, IfTrue&& if_true, IfFalse&& if_false,
                        const Operands&... operands) {
  using Result = decltype(detail::call_with(if_true, {}, operands...));
  const auto branch = [&](auto& f) {
    return [&](detail::Flat x) {
      return detail::flat<Result>(detail::call_with(f, std::move(x), operands...));
    };
  };
  return detail::stage_cond(predicate, branch(if_true), branch(if_false),
                            detail::arrays_among(operands...))
      .template take<Result>();
}

/// The running results of `combine(earlier, later)` along an axis, which must be associative. It is
/// given slices that keep that axis.
///
///     // y[i] = a[i] * y[i - 1] + b[i]
///     auto [scale, y] = associative_scan([](const auto& p, const auto& q) {
///       return std::pair(p.first * q.first, q.first * p.second + q.second);
///     }, std::pair(a, b));
template <class Combine, detail::HoldsArrays Xs>
[[nodiscard]] Xs associative_scan(Combine&& combine, const Xs& xs,
                                  Direction direction = Direction::forward, detail::Int axis = 0) {
  const auto join = [&](detail::Flat a, detail::Flat b) {
    return detail::flat<Xs>(combine(a.take<Xs>(), b.take<Xs>()));
  };
  return detail::stage_associative_scan(join, detail::flat(xs), direction,
                                        detail::saturate<int>(axis.value))
      .template take<Xs>();
}

/// The length of an axis as a number that arithmetic and slices take. Unlike `x.shape(axis)`, it is
/// there for an axis whose length is known only at run time.
[[nodiscard]] WEFT_API Array axis_length(const Array& x, detail::Int axis = 0);

}  // namespace weft
