// The small values that operations take: axes, slices, modes and C++ numbers.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/dtype.hpp>
#include <weft/export.hpp>
#include <weft/shape.hpp>

namespace weft {

/// A C++ number.
template <class T>
concept Scalar = std::is_arithmetic_v<T>;

/// `std::complex` of float or double, which is recognised without its header.
template <class T>
concept Complex = std::floating_point<typename T::value_type> &&
                  sizeof(T) == 2 * sizeof(typename T::value_type) &&
                  sizeof(T) <= 2 * sizeof(double) && requires(const T z) { z.real() + z.imag(); };

template <class T>
concept Numeric = Scalar<T> || Complex<T>;

namespace detail {

/// The library's way into the private parts of the argument types.
struct Access;

/// An optional integer that converts as `Int` does.
template <class T>
struct OptionalInt : std::optional<T> {
  constexpr OptionalInt() = default;
  constexpr OptionalInt(std::nullopt_t /*none*/) {}
  template <Integer From>
  constexpr OptionalInt(From number) : std::optional<T>(saturate<T>(number)) {}
  template <Integer From>
  constexpr OptionalInt(const std::optional<From>& number) {
    if (number) this->emplace(saturate<T>(*number));
  }
};

/// A parameter that takes a braced list or any range of what converts to `T`.
template <class T>
struct List {
  List(std::initializer_list<T> list) : items(list) {}
  template <std::ranges::input_range R>
    requires std::convertible_to<std::ranges::range_value_t<R>, T>
  List(const R& range) {
    for (const auto& item : range) items.emplace_back(item);
  }

  std::vector<T> items;
};

/// Where the user called from, for errors that are raised later.
struct CallSite {
  static constexpr CallSite here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }

  const char* file;
  int line;
};

/// A cast would round, and flush subnormals, by the caller's floating-point mode.
WEFT_API double nearest_double(float value);
WEFT_API double nearest_double(long double value);
constexpr double nearest_double(double value) { return value; }

/// A C++ number without its C++ type, as Python would hold it.
struct Number {
  constexpr Number() = default;
  template <Scalar T>
  constexpr Number(T value) {
    if constexpr (std::floating_point<T>) {
      dtype = float64;
      bits = std::bit_cast<std::uint64_t>(std::is_constant_evaluated() ? static_cast<double>(value)
                                                                       : nearest_double(value));
    } else {
      bits = static_cast<std::uint64_t>(+value);
      if constexpr (std::same_as<T, bool>) {
        dtype = bool_;
      } else if (std::is_unsigned_v<T> && !std::in_range<std::int64_t>(bits)) {
        dtype = uint64;
      }
    }
  }

  template <Scalar T>
  [[nodiscard]] constexpr T as() const {
    if (dtype == float64) return static_cast<T>(std::bit_cast<double>(bits));
    return dtype == uint64 ? static_cast<T>(bits) : static_cast<T>(static_cast<std::int64_t>(bits));
  }

  std::uint64_t bits = 0;
  DType dtype = int64;  ///< or bool, or float64, or uint64 for what int64 cannot hold
};

/// A parameter that takes any integer with its whole value, where `Int` would saturate.
struct Whole : Number {
  template <Integer T>
  constexpr Whole(T value) : Number(value) {}
};

/// A C++ type that is laid out as some dtype's elements are.
template <class T>
concept Element = (Scalar<T> && sizeof(T) <= sizeof(double)) || Complex<T>;

/// The dtype that holds values of the C++ type.
template <Numeric T>
constexpr DType dtype_of() {
  if constexpr (Complex<T>) {
    return sizeof(T) == 2 * sizeof(float) ? complex64 : complex128;
  } else if constexpr (std::same_as<std::remove_cv_t<T>, bool>) {
    return bool_;
  } else if constexpr (std::floating_point<T>) {
    return sizeof(T) == sizeof(float) ? float32 : float64;
  } else {
    constexpr auto narrowest = static_cast<int>(std::is_signed_v<T> ? int8 : uint8);
    return static_cast<DType>(narrowest + std::countr_zero(sizeof(T)));
  }
}

/// What a `std::vector` must hold for its memory to be elements of `dtype_of<T>()`.
template <Numeric T>
using Stored = std::conditional_t<std::same_as<T, bool>, std::uint8_t,
                                  std::conditional_t<Element<T>, T, double>>;

}  // namespace detail

/// The axes that an operation works on: `0`, `{0, -1}`, or a range of integers. `{}` is every
/// axis, and an empty range is none.
class Axes {
 public:
  Axes() = default;
  template <detail::Integer... Ints>
  Axes(Ints... axes) : listed_(axes...), every_(false) {}
  template <detail::IntegerRange R>
  Axes(const R& axes) : listed_(axes), every_(false) {}

 private:
  friend struct detail::Access;

  Shape listed_;
  bool every_ = true;
};

/// One axis, or `{}` for the flattened array, which is NumPy's `axis=None`.
using Axis = detail::OptionalInt<int>;

/// The length of a result, given in advance so that no data has to be waited for, or `{}`.
using Length = detail::OptionalInt<std::int64_t>;

/// Whether reduced axes stay, with an extent of 1: `x.sum(1, keepdims)`.
enum class KeepDims : bool { no, yes };
inline constexpr KeepDims keepdims = KeepDims::yes;

/// Python's `start:stop:step`.
struct Slice {
  detail::OptionalInt<std::int64_t> start = std::nullopt;
  detail::OptionalInt<std::int64_t> stop = std::nullopt;
  detail::Int step = 1;
};

/// The whole axis, `:`.
[[nodiscard]] constexpr Slice slice() { return {}; }

/// `slice(1, {})` is `1:`, and `slice({}, {}, -1)` is `::-1`.
[[nodiscard]] constexpr Slice slice(detail::OptionalInt<std::int64_t> start,
                                    detail::OptionalInt<std::int64_t> stop, detail::Int step = 1) {
  return {start, stop, step};
}

/// In a subscript, a new axis of extent 1.
inline constexpr struct NewAxis {
} newaxis;

/// In a subscript, as many whole axes as the other entries leave: `...`.
inline constexpr struct Ellipsis {
} ellipsis;

/// What becomes of an index that is out of range. Under `clip` and `drop` a negative one is.
enum class Bounds : std::uint8_t {
  raise,  ///< an IndexError
  clip,   ///< the nearest end of the axis
  wrap,   ///< the index modulo the extent
  drop,   ///< a read gives 0 and a write is skipped
};

}  // namespace weft
