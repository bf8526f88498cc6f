// Arrays that are split along their first axis over the ranks of an MPI communicator.
//
// Every function here is collective: all ranks call it, in the same order. If it fails on one rank,
// it throws on all of them. A plain Array among its arguments or results is the same on each rank.
//
//     sharded::Sharded x = sharded::shard(MPI_COMM_WORLD, arange(1e9));
//     double total = sum(x * x).item<double>();
#pragma once

#include <mpi.h>

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/compile.hpp>
#include <weft/elementwise.hpp>
#include <weft/layout.hpp>

namespace weft::sharded {

/// MPI is not running, a communicator cannot be used, or a call of MPI's has failed.
struct WEFT_API CommunicationError : Error {
  using Error::Error;
};

/// Which rows each rank holds.
struct Partition {
  static constexpr bool is_partition = true;  ///< so `jvp` and `vjp` compare those of directions

  std::int64_t communicator = 0;      ///< a number that stands for it in this process
  std::vector<std::int64_t> offsets;  ///< each rank's first row, and then the number of rows

  bool operator==(const Partition&) const = default;
};

/// A plain struct, so that `grad`, `vjp` and `jvp` take and give it as they do an Array.
struct WEFT_API Sharded {
  Array local;  ///< this rank's rows, of which there may be none
  Partition partition;

  /// These are not collective.
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] DType dtype() const { return local.dtype(); }
  /// Where `local` starts in the whole array.
  [[nodiscard]] std::int64_t first_row() const;
};

// ---- Splitting and joining

/// `whole` in even parts. A rank computes or reads only its own rows of a formula, a random array
/// or a mapped file.
[[nodiscard]] WEFT_API Sharded shard(MPI_Comm communicator, const Array& whole);
/// The same in the given parts.
[[nodiscard]] WEFT_API Sharded shard(const Partition& partition, const Array& whole);
/// The array that has each rank's `rows` in turn. They agree in dtype and in all other extents.
[[nodiscard]] WEFT_API Sharded from_local(MPI_Comm communicator, const Array& rows);
/// The whole array, on every rank. It may have up to 2^31 - 1 elements.
[[nodiscard]] WEFT_API Array all_gather(const Sharded& x);
/// The same array in other parts.
[[nodiscard]] WEFT_API Sharded redistribute(const Sharded& x, const Partition& partition);
/// The same array in even parts.
[[nodiscard]] WEFT_API Sharded rebalance(const Sharded& x);

/// Computes each rank's rows now.
WEFT_API Sharded eval(const Sharded& x);
/// Runs the program's own work on each rank. If it throws on one, this throws on all.
WEFT_API void together(MPI_Comm communicator, const std::function<void()>& work);

// ---- Work on each rank's rows

/// An argument for `map`: this rank's rows, between some of its neighbours'.
struct Halo {
  Array padded;
  Partition partition;
};

/// The rows of `pad(x, {widths}, mode, value)`, on the first axis alone, that a stencil needs for
/// this rank's rows.
[[nodiscard]] WEFT_API Halo halo(const Sharded& x, const weft::detail::PadWidth& widths,
                                 Pad mode = Pad::constant, const Operand& value = 0);

namespace detail {

/// An array among the arguments of an operation. A plain one has no partition.
struct Argument {
  Argument(const Sharded& x) : array(x.local), partition(&x.partition) {}
  Argument(const Halo& x) : array(x.padded), partition(&x.partition), has_halo(true) {}
  Argument(Array x) : array(std::move(x)) {}

  Array array;
  const Partition* partition = nullptr;
  bool has_halo = false;
};

/// How a function's arguments meet: as it likes, or by NumPy's rules for the whole arrays.
enum class Broadcasts : bool { no, yes };

WEFT_API Sharded map_rows(const char* name, Broadcasts broadcasts, std::vector<Argument> arguments,
                          const std::function<Array(const Arrays&)>& f);

template <class T>
concept Number = Scalar<T> || Complex<T>;
template <class T>
concept Term = std::same_as<T, Sharded> || std::same_as<T, Array> || Number<T>;
template <class... Args>
concept ShardedTerms = (Term<Args> && ...) && (std::same_as<Args, Sharded> || ...);

template <class F>
inline constexpr bool captures_nothing = std::is_empty_v<F> || std::is_pointer_v<F>;
template <class F>
inline constexpr bool captures_nothing<Compiled<F>> = captures_nothing<F>;

template <class F, class... Args>
Sharded apply(const char* name, Broadcasts broadcasts, const F& f, const Args&... args) {
  std::vector<Argument> arguments;
  const auto put = [&]<class T>(const T& argument) {
    if constexpr (!Number<T>) arguments.emplace_back(argument);
  };
  (put(args), ...);
  return map_rows(name, broadcasts, std::move(arguments), [&](const Arrays& given) -> Array {
    auto next = given.begin();
    const auto pass = [&]<class T>(const T& argument) {
      if constexpr (Number<T>) {
        return argument;
      } else {
        return *next++;
      }
    };
    // Braces evaluate from left to right.
    return std::apply(f, std::tuple<decltype(pass(args))...>{pass(args)...});
  });
}

}  // namespace detail

/// `f` of this rank's rows, which gives a row for each of them. It receives an Array for each
/// Sharded or Halo, and plain arrays and numbers as they are.
///
///     Sharded hidden = map([](const Array& x, const Array& w) { return tanh(x.matmul(w)); }, x,
///     w);
template <class F, class... Args>
[[nodiscard]] Sharded map(F f, const Args&... args) {
  static_assert(detail::captures_nothing<F>,
                "Pass what the function needs as arguments of map. The gradient in a captured "
                "array would lack the other ranks' shares");
  static_assert(((detail::Term<Args> || std::same_as<Args, Halo>) && ...),
                "map takes Sharded, Halo and Array arguments, and numbers");
  return detail::apply("map", detail::Broadcasts::no, f, args...);
}

#define WEFT_SHARDED_OPERATOR(sign)                                             \
  template <class A, class B>                                                   \
    requires detail::ShardedTerms<A, B>                                         \
  [[nodiscard]] Sharded operator sign(const A& a, const B& b) {                 \
    const auto f = [](const Operand& p, const Operand& q) { return p sign q; }; \
    return detail::apply("operator" #sign, detail::Broadcasts::yes, f, a, b);   \
  }
WEFT_SHARDED_OPERATOR(+)
WEFT_SHARDED_OPERATOR(-)
WEFT_SHARDED_OPERATOR(*)
WEFT_SHARDED_OPERATOR(/)
WEFT_SHARDED_OPERATOR(%)
WEFT_SHARDED_OPERATOR(&)
WEFT_SHARDED_OPERATOR(|)
WEFT_SHARDED_OPERATOR(^)
WEFT_SHARDED_OPERATOR(==)
WEFT_SHARDED_OPERATOR(!=)
WEFT_SHARDED_OPERATOR(<)
WEFT_SHARDED_OPERATOR(<=)
WEFT_SHARDED_OPERATOR(>)
WEFT_SHARDED_OPERATOR(>=)
#undef WEFT_SHARDED_OPERATOR

[[nodiscard]] inline Sharded operator-(const Sharded& x) { return map(std::negate(), x); }
[[nodiscard]] inline Sharded operator!(const Sharded& x) { return map(logical_not, x); }

template <class Condition, class A, class B>
  requires detail::ShardedTerms<Condition, A, B>
[[nodiscard]] Sharded where(const Condition& condition, const A& a, const B& b) {
  return detail::apply("where", detail::Broadcasts::yes, &weft::where, condition, a, b);
}

// ---- Reductions of all elements, or along axis 0. Every rank gets the same bits, on every run.

[[nodiscard]] WEFT_API Array sum(const Sharded& x, Axis axis = {});
[[nodiscard]] WEFT_API Array prod(const Sharded& x, Axis axis = {});
[[nodiscard]] WEFT_API Array mean(const Sharded& x, Axis axis = {});
[[nodiscard]] WEFT_API Array min(const Sharded& x, Axis axis = {});
[[nodiscard]] WEFT_API Array max(const Sharded& x, Axis axis = {});
[[nodiscard]] WEFT_API Array any(const Sharded& x, Axis axis = {});
[[nodiscard]] WEFT_API Array all(const Sharded& x, Axis axis = {});

/// The running sum of the flattened array, or along axis 0.
[[nodiscard]] WEFT_API Sharded cumsum(const Sharded& x, Axis axis = {});

// ---- Indexing

/// NumPy's `x[mask]`. Each rank keeps what it selects.
[[nodiscard]] WEFT_API Sharded select(const Sharded& x, const Sharded& mask);

/// Which rows travel between which ranks, for some indices into the first axis of a whole array.
/// Each row that a rank names travels once. Copies share one plan.
class WEFT_API ExchangePlan {
 public:
  /// For arrays that are split as `rows` is. An index out of range is an IndexError.
  ExchangePlan(const Sharded& indices, const Partition& rows);

  /// `x[indices]`, split as the indices are.
  [[nodiscard]] Sharded take(const Sharded& x) const;
  /// `x.at(indices).add(values)`, split as `rows` is.
  [[nodiscard]] Sharded index_add(const Sharded& x, const Sharded& values) const;
  /// The same with one number, or one row, for every index.
  [[nodiscard]] Sharded index_add(const Sharded& x, const Operand& value) const;

 private:
  struct Routes;
  std::shared_ptr<const Routes> routes_;
};

/// These make a plan for one use.
[[nodiscard]] inline Sharded take(const Sharded& x, const Sharded& indices) {
  return ExchangePlan(indices, x.partition).take(x);
}
template <class Values>
[[nodiscard]] Sharded index_add(const Sharded& x, const Sharded& indices, const Values& values) {
  return ExchangePlan(indices, x.partition).index_add(x, values);
}

}  // namespace weft::sharded
