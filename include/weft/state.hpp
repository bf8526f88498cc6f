// What the transforms and loops take and give: arrays, in whatever holds them.
//
// That is an Array, or a vector, tuple, pair, std::array, optional or plain struct of such things.
// Numbers, enums, shapes and strings may stand among them, and are static: part of the structure.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <optional>
#include <ranges>
#include <tuple>
#include <vector>

#include <weft/array.hpp>
#include <weft/fields.hpp>

namespace weft {

/// Marks an argument of a compiled function as static. The function receives the `T` itself, and
/// is traced for each value: `step(x, Static(rows), Static(true))`.
template <class T>
struct Static {
  explicit Static(T given) : value(std::move(given)) {}
  operator const T&() const { return value; }

  T value;
};

namespace detail {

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

template <class T>
concept Leaf = std::derived_from<T, Array> || std::same_as<T, Operand>;
template <class T>
concept Word = (Scalar<T> && Element<T>) || std::is_enum_v<T> || std::same_as<T, Device>;
template <class T>
concept Sequence =
    std::ranges::sized_range<T> && std::default_initializable<T> &&
    requires(T all, std::ranges::range_value_t<T> one) { all.push_back(std::move(one)); };
template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };

/// `visit(parts...)`, for a tuple or a struct.
template <class T, class Visit>
auto visit_parts(T& whole, Visit visit) {
  if constexpr (TupleLike<std::remove_const_t<T>>) {
    return std::apply(visit, whole);
  } else {
    return visit_fields(whole, visit);
  }
}

template <class... Parts>
struct Types {};
struct ListTypes {
  template <class... Parts>
  Types<Parts...> operator()(const Parts&... /*parts*/) const {
    return {};
  }
};
template <class T>
using PartsOf = decltype(visit_parts(std::declval<const T&>(), ListTypes()));

/// What a type holds. A struct that holds itself is never `arrays`.
enum class Holds : std::uint8_t { statics, arrays, others };

template <class T, int depth = 0>
constexpr Holds holdings() {
  if constexpr (Leaf<T> || Word<T>) {
    return Leaf<T> ? Holds::arrays : Holds::statics;
  } else if constexpr (depth > 16) {
    return Holds::others;
  } else if constexpr (Sequence<T> || Optional<T>) {
    return holdings<typename T::value_type, depth + 1>();
  } else if constexpr (TupleLike<T> || PlainStruct<T>) {
    return []<class... Parts>(Types<Parts...> /*parts*/) {
      Holds most = Holds::statics;
      ((most = std::max(most, holdings<Parts, depth + 1>())), ...);
      return most;
    }(PartsOf<T>());
  } else {
    return Holds::others;
  }
}

template <class T>
concept State = holdings<T>() != Holds::others;
/// An Operand by itself is taken for a number.
template <class T>
concept HoldsArrays = holdings<T>() == Holds::arrays && (std::same_as<T, Array> || !Leaf<T>);

/// Its address tells the type from others.
template <class T>
inline constexpr char type_tag = 0;

/// The arguments or the results of a function, in a row.
class WEFT_API Flat {
 public:
  template <class T>
  void put(T value) {
    static_assert(State<T>,
                  "Weft takes an Array, or a vector, tuple, pair, optional or plain struct of "
                  "arrays and numbers. A plain struct has at most 24 fields, and no base, "
                  "constructor, C array, reference or const field");
    if constexpr (Leaf<T>) {
      put_leaf(std::move(value));
    } else if constexpr (Word<T>) {
      std::memcpy(&layout.emplace_back(), &value, sizeof value);
    } else if constexpr (Optional<T>) {
      layout.push_back(value.has_value() ? 1 : 0);
      if (value) put(std::move(*value));
    } else if constexpr (Sequence<T>) {
      layout.push_back(std::ssize(value));
      for (auto&& part : value) put<typename T::value_type>(std::move(part));
    } else if constexpr (State<T>) {
      [[maybe_unused]] const std::ptrdiff_t first = std::ssize(layout);
      visit_parts(value, [this](auto&... parts) { (this->put(std::move(parts)), ...); });
      if constexpr (requires { T::is_partition; })
        partitions.insert(partitions.end(), layout.begin() + first, layout.end());
    }
  }

  /// The same for an argument of a compiled function, where a number is not static unless it says
  /// so.
  template <class T>
  void put_argument(T value) {
    if constexpr (Scalar<T> || Leaf<T>) {
      put_leaf(std::move(value));
    } else {
      if (tells_types) layout.push_back(std::bit_cast<std::intptr_t>(&type_tag<T>));
      put_static(std::move(value));
    }
  }

  /// Takes values out in the order in which they were put in.
  template <class T>
  T take() {
    if constexpr (std::derived_from<T, Array>) {
      ++next_part_;
      return T(take_array());
    } else if constexpr (std::same_as<T, Operand>) {
      ++next_part_;
      return std::move(leaves[next_leaf_++]);
    } else if constexpr (Word<T>) {
      std::array<std::byte, sizeof(T)> bytes{};
      std::memcpy(bytes.data(), &layout[next_part_++], sizeof(T));
      return std::bit_cast<T>(bytes);
    } else if constexpr (Optional<T>) {
      return layout[next_part_++] != 0 ? T(take<typename T::value_type>()) : T();
    } else if constexpr (Sequence<T>) {
      T all;
      for (std::int64_t left = layout[next_part_++]; left > 0; --left)
        all.push_back(take<typename T::value_type>());
      return all;
    } else {
      return [this]<class... Parts>(Types<Parts...> /*parts*/) {
        return T{this->take<Parts>()...};
      }(PartsOf<T>());
    }
  }

  /// What a compiled function receives for an argument of type `T`.
  template <class T>
  auto take_argument() {
    if constexpr (Scalar<T>) {
      return take<Traced<T>>();
    } else {
      next_part_ += !Leaf<T> && tells_types ? 1 : 0;
      return take<decltype(unwrapped(std::declval<T>()))>();
    }
  }

  /// Undoes `put_argument`, for a call that has failed, where that moved the caller's value.
  template <class T>
  void give_back(std::remove_reference_t<T>& value) {
    auto taken = take_argument<std::remove_cvref_t<T>>();
    if constexpr (std::same_as<T, decltype(taken)>) value = std::move(taken);
  }

  /// The leaves as arrays, and the same structure round others.
  [[nodiscard]] Arrays arrays() const;
  [[nodiscard]] Flat with(Arrays others) const;

  /// Throws a ShapeError unless a tangent or a cotangent is spread over processes as this is.
  void require_same_partitions(const char* operation, const Flat& direction) const;

  std::vector<Operand> leaves;
  std::vector<std::int64_t> partitions;  ///< the layouts of the parts that say `is_partition`
  std::vector<std::int64_t> layout;      ///< lengths, static values, and `code_of` each leaf
  bool tells_types = true;  ///< of arguments apart, as only a function with `auto` parameters can

 private:
  template <class T>
  static T unwrapped(T value);
  template <class T>
  static T unwrapped(Static<T> value);

  template <class T>
  void put_static(T value) {
    put(std::move(value));
  }
  template <class T>
  void put_static(Static<T> value) {
    put(std::move(value.value));
  }

  template <class T>
  void put_leaf(T value) {
    layout.push_back(code_of<T>());
    leaves.emplace_back(std::move(value));
  }

  template <class T>
  [[nodiscard]] std::int64_t code_of() const {
    if constexpr (requires { typename Plain<T>; }) {
      if (tells_types) return -3 - static_cast<int>(dtype_of<Plain<T>>());
    }
    return std::same_as<T, Array> ? -1 : -2;
  }

  Array take_array();

  std::size_t next_leaf_ = 0, next_part_ = 0;
};

using FlatFunction = std::function<Flat(Flat)>;

template <class T>
Flat flat(T value) {
  Flat result;
  result.put(std::move(value));
  return result;
}

/// Those of the arguments that hold arrays.
template <class... Args>
Flat arrays_among(const Args&... args) {
  Flat arrays;
  [[maybe_unused]] const auto put = [&]<class T>(const T& argument) {
    if constexpr (HoldsArrays<T>) arrays.put(argument);
  };
  (put(args), ...);
  return arrays;
}

/// `f(args...)`, with these in the places of those.
template <class F, class... Args>
auto call_with(F& f, Flat arrays, const Args&... args) {
  [[maybe_unused]] const auto pass = [&]<class T>(const T& argument) -> decltype(auto) {
    if constexpr (HoldsArrays<T>) {
      return arrays.take<T>();
    } else {
      return argument;
    }
  };
  // Braces evaluate from left to right.
  return std::apply(f, std::tuple<decltype(pass(args))...>{pass(args)...});
}

}  // namespace detail
}  // namespace weft
