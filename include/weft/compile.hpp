// Functions that are traced once, and from then on run their kernels with no graph.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/state.hpp>

namespace weft {
namespace detail {

/// The weak number that `formula` makes of two.
WEFT_API Array derive(const Operand& a, const Operand& b, Number (*formula)(Number, Number));

template <class Operation, class A, class B>
auto apply_plainly(const A& a, const B& b) {
  using Result = decltype(Operation()(Plain<A>(), Plain<B>()));
  return Traced<Result>(derive(a, b, [](Number x, Number y) {
    if constexpr (std::integral<Result> && (std::same_as<Operation, std::divides<>> ||
                                            std::same_as<Operation, std::modulus<>>)) {
      if (y.bits == 0) throw ValueError("compile: an integer argument is divided by 0");
    }
    return Number(Operation()(x.as<Plain<A>>(), y.as<Plain<B>>()));
  }));
}

#define WEFT_PLAIN_OPERATOR(sign, Operation)                                               \
  template <class A, class B, class = std::invoke_result_t<Operation, Plain<A>, Plain<B>>> \
  auto operator sign(const A& a, const B& b) {                                             \
    return apply_plainly<Operation>(a, b);                                                 \
  }                                                                                        \
  template <class T, class B, class = std::invoke_result_t<Operation, T, Plain<B>>>        \
  Traced<T>& operator sign##=(Traced<T>& a, const B & b) {                                 \
    const auto narrow = [](Number x, Number) { return Number(x.as<T>()); };                \
    return a = Traced<T>(derive(a sign b, 0, narrow));                                     \
  }
WEFT_PLAIN_OPERATOR(+, std::plus<>)
WEFT_PLAIN_OPERATOR(-, std::minus<>)
WEFT_PLAIN_OPERATOR(*, std::multiplies<>)
WEFT_PLAIN_OPERATOR(/, std::divides<>)
WEFT_PLAIN_OPERATOR(%, std::modulus<>)
#undef WEFT_PLAIN_OPERATOR

template <class T>
auto operator-(const Traced<T>& x) {
  return x * -1;
}

/// What a compiled function receives for an argument of this type.
template <class T>
using Received = decltype(std::declval<Flat&>().take_argument<std::remove_cvref_t<T>>());

/// The traces of one function, which its copies share.
class WEFT_API Traces {
 public:
  Traces();
  /// If it throws, the arguments are still there.
  Flat call(Flat& arguments, const FlatFunction& function) const;

 private:
  class Cache;
  std::shared_ptr<Cache> cache_;
};

}  // namespace detail

/// What `compile` gives. Many threads may call it at once.
template <class F>
class Compiled {
 public:
  explicit Compiled(F f) : f_(std::move(f)) {}

  /// Runs the kernels for arguments like these, having traced the function if they are new.
  template <class... Args>
  [[nodiscard]] auto operator()(Args&&... args) const {
    constexpr bool takes_them = std::is_invocable_v<F&, detail::Received<Args>...>;
    static_assert(takes_them,
                  "The compiled function does not take these arguments. It receives a number as "
                  "weft::Operand or auto, not as double or int. For a size or a flag, pass "
                  "weft::Static(value)");
    if constexpr (takes_them) {
      return call(std::forward<Args>(args)...);
    } else {
      return Array();  // so that no second error follows
    }
  }

 private:
  template <class... Args>
  auto call(Args&&... args) const {
    using Arguments = std::tuple<detail::Received<Args>...>;
    using Result = std::remove_cvref_t<std::invoke_result_t<F&, detail::Received<Args>...>>;
    detail::Flat arguments;
    arguments.tells_types = !std::is_pointer_v<F> && !requires { &F::operator(); };
    arguments.leaves.reserve(sizeof...(Args));
    arguments.layout.reserve(sizeof...(Args));
    (arguments.put_argument(std::forward<Args>(args)), ...);
    const auto body = [this](detail::Flat given) {
      detail::Flat results;
      results.put(std::apply(f_, Arguments{given.take_argument<std::remove_cvref_t<Args>>()...}));
      return results;
    };
    try {
      return traces_.call(arguments, body).template take<Result>();
    } catch (...) {
      if (!arguments.layout.empty()) (arguments.give_back<Args>(args), ...);
      throw;
    }
  }

  mutable F f_;
  detail::Traces traces_;
};

/// Traces `f` once for each set of argument shapes, dtypes and devices. A later call runs the
/// stored kernels at once, and builds no graph. On a GPU it does not wait for them.
///
/// An argument is an Array, a struct, tuple or vector of arrays, a `Static`, or a C++ number, which
/// `f` receives as an Operand or as `auto`. A number's value may change from call to call. `f`
/// returns arrays in any of those forms. What it captures is frozen at the trace, but for borrowed
/// memory. An argument that is moved in may be updated in place, and is given back if the call
/// throws.
///
///     auto step = compile([](const Array& x, Operand rate) { return x - rate * x.tanh(); });
///     for (int t = 1; t <= 1000; ++t) x = step(std::move(x), 1.0 / t);
template <class F>
[[nodiscard]] Compiled<F> compile(F f) {
  return Compiled<F>(std::move(f));
}

}  // namespace weft
