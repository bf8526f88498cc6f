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

template <class T>
concept CompiledArgument =
    Scalar<T> || std::same_as<T, Operand> || std::same_as<T, Array> || std::same_as<T, Arrays>;

/// What a compiled function receives for an argument of this type.
template <class T>
using Received =
    std::conditional_t<Scalar<std::remove_cvref_t<T>>, Operand, std::remove_cvref_t<T>>;

/// The arguments or the results of a function, in a row.
class WEFT_API Flat {
 public:
  template <class T>
  void put(T value) {
    if constexpr (std::same_as<T, Arrays>) {
      layout.push_back(std::ssize(value));
      for (Array& x : value) leaves.emplace_back(std::move(x));
    } else if constexpr (std::convertible_to<T, Operand>) {
      layout.push_back(std::same_as<T, Array> ? one_array : one_operand);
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
    } else if constexpr (std::same_as<T, Array>) {
      ++next_part_;
      return take_array();
    } else if constexpr (std::same_as<T, Operand>) {
      ++next_part_;
      return std::move(leaves[next_leaf_++]);
    } else {
      return take_parts<T>(std::make_index_sequence<std::tuple_size_v<T>>());
    }
  }

  std::vector<Operand> leaves;
  std::vector<std::int64_t> layout;  ///< for each part: the length of an Arrays, or one of these
  static constexpr std::int64_t one_array = -1, one_operand = -2;

 private:
  Array take_array();

  template <class T, std::size_t... k>
  T take_parts(std::index_sequence<k...> /*parts*/) {
    return T{take<std::tuple_element_t<k, T>>()...};
  }

  std::size_t next_leaf_ = 0, next_part_ = 0;
};

/// The traces of one function, which its copies share.
class WEFT_API Traces {
 public:
  using Body = std::function<Flat(Flat)>;

  Traces();
  Flat call(Flat arguments, const Body& body) const;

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
    (arguments.put(std::forward<Args>(args)), ...);
    const auto body = [this](detail::Flat given) {
      detail::Flat results;
      results.put(std::apply(f_, given.take<Arguments>()));
      return results;
    };
    return traces_.call(std::move(arguments), body).template take<Result>();
  }

 private:
  mutable F f_;
  detail::Traces traces_;
};

/// Traces `f` once for each set of argument shapes, dtypes and devices. A later call runs the
/// stored kernels at once, and builds no graph. On a GPU it does not wait for them.
///
/// An argument is an Array, an Arrays, or a C++ number, which `f` receives as a weak Operand whose
/// value may change from call to call. `f` returns an Array, an Arrays, or a pair or tuple of them.
/// What it captures is frozen at the trace. An argument that is moved in may be updated in place.
///
///     auto step = compile([](const Array& x, Operand rate) { return x - rate * x.tanh(); });
///     for (int t = 1; t <= 1000; ++t) x = step(std::move(x), 1.0 / t);
template <class F>
[[nodiscard]] Compiled<F> compile(F f) {
  return Compiled<F>(std::move(f));
}

}  // namespace weft
