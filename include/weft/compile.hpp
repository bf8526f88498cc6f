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

#include <weft/array.hpp>

namespace weft {
namespace detail {

/// The weak number that `formula` makes of two.
WEFT_API Array derive(const Operand& a, const Operand& b, Number (*formula)(Number, Number));

/// A number that a compiled function was called with. Beside other C++ numbers it behaves as a `T`
/// does, so that a function whose parameter is `auto` means the same compiled and plain.
template <Scalar T>
class Traced : public Array {
 public:
  explicit Traced(Array weak) : Array(std::move(weak)) {}
};

template <Scalar T>
T plain(T number);
template <Scalar T>
T plain(const Traced<T>& number);
/// The C++ type of a number, traced or not.
template <class T>
using Plain = decltype(plain(std::declval<T>()));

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

template <class T>
concept CompiledArgument =
    Scalar<T> || std::same_as<T, Operand> || std::derived_from<T, Array> || std::same_as<T, Arrays>;

template <class T>
struct Receipt {
  using Type = T;
};
template <Scalar T>
struct Receipt<T> {
  using Type = Traced<T>;
};
/// What a compiled function receives for an argument of this type.
template <class T>
using Received = typename Receipt<std::remove_cvref_t<T>>::Type;

/// The arguments or the results of a function, in a row.
class WEFT_API Flat {
 public:
  template <class T>
  void put(T value) {
    if constexpr (std::same_as<T, Arrays>) {
      layout.push_back(std::ssize(value));
      for (Array& x : value) leaves.emplace_back(std::move(x));
    } else if constexpr (std::convertible_to<T, Operand>) {
      layout.push_back(code_of<T>());
      leaves.emplace_back(std::move(value));
    } else {
      std::apply([this](auto&... parts) { (this->put(std::move(parts)), ...); }, value);
    }
  }

  /// Takes values out in the order in which they were put in.
  template <class T>
  T take() {
    if constexpr (std::same_as<T, Arrays>) {
      Arrays arrays(static_cast<std::size_t>(layout[next_part_++]));
      for (Array& x : arrays) x = take_array();
      return arrays;
    } else if constexpr (std::derived_from<T, Array>) {
      ++next_part_;
      return T(take_array());
    } else if constexpr (std::same_as<T, Operand>) {
      ++next_part_;
      return std::move(leaves[next_leaf_++]);
    } else {
      return take_parts<T>(std::make_index_sequence<std::tuple_size_v<T>>());
    }
  }

  /// Undoes `put`, for a call that has failed, where that moved the caller's value.
  template <class T>
  void give_back(std::remove_reference_t<T>& value) {
    auto taken = take<Received<T>>();
    if constexpr (std::same_as<T, decltype(taken)>) value = std::move(taken);
  }

  std::vector<Operand> leaves;
  std::vector<std::int64_t> layout;  ///< for each part: the length of an Arrays, or `code_of` it
  bool tells_types = true;  ///< of numbers apart, as only a function with `auto` parameters can

 private:
  template <class T>
  [[nodiscard]] std::int64_t code_of() const {
    if constexpr (requires { typename Plain<T>; }) {
      if (tells_types) return -3 - static_cast<int>(dtype_of<Plain<T>>());
    }
    return std::same_as<T, Array> ? -1 : -2;
  }

  Array take_array();

  template <class T, std::size_t... k>
  T take_parts(std::index_sequence<k...> /*parts*/) {
    return T{take<std::tuple_element_t<k, T>>()...};
  }

  std::size_t next_leaf_ = 0, next_part_ = 0;
};

using FlatFunction = std::function<Flat(Flat)>;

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
    requires(detail::CompiledArgument<std::remove_cvref_t<Args>> && ...)
  [[nodiscard]] auto operator()(Args&&... args) const {
    using Arguments = std::tuple<detail::Received<Args>...>;
    using Result = std::remove_cvref_t<std::invoke_result_t<F&, detail::Received<Args>...>>;
    detail::Flat arguments;
    arguments.tells_types = !std::is_pointer_v<F> && !requires { &F::operator(); };
    arguments.leaves.reserve(sizeof...(Args));
    arguments.layout.reserve(sizeof...(Args));
    (arguments.put(std::forward<Args>(args)), ...);
    const auto body = [this](detail::Flat given) {
      detail::Flat results;
      results.put(std::apply(f_, given.take<Arguments>()));
      return results;
    };
    try {
      return traces_.call(arguments, body).template take<Result>();
    } catch (...) {
      if (!arguments.layout.empty()) (arguments.give_back<Args>(args), ...);
      throw;
    }
  }

 private:
  mutable F f_;
  detail::Traces traces_;
};

/// Traces `f` once for each set of argument shapes, dtypes and devices. A later call runs the
/// stored kernels at once, and builds no graph. On a GPU it does not wait for them.
///
/// An argument is an Array, an Arrays, or a C++ number, which `f` receives as an Operand or as
/// `auto`. Its value may change from call to call. `f` returns an Array, an Arrays, or a pair or
/// tuple of them. What it captures is frozen at the trace, but for borrowed memory. An argument
/// that is moved in may be updated in place, and is given back if the call throws.
///
///     auto step = compile([](const Array& x, Operand rate) { return x - rate * x.tanh(); });
///     for (int t = 1; t <= 1000; ++t) x = step(std::move(x), 1.0 / t);
template <class F>
[[nodiscard]] Compiled<F> compile(F f) {
  return Compiled<F>(std::move(f));
}

}  // namespace weft
