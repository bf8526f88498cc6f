// Making arrays: from C++ values, over borrowed memory, and by formula.
#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <ranges>
#include <vector>

#include <weft/array.hpp>

namespace weft {
namespace detail {

/// A range of numbers, which a string is not.
template <class R>
concept NumberRange = std::ranges::sized_range<R> && Numeric<std::ranges::range_value_t<R>> &&
                      !Character<std::ranges::range_value_t<R>>;

/// Elements in one run of memory, which outlives the argument.
template <class R>
concept Borrowable = NumberRange<R> && std::ranges::contiguous_range<R> &&
                     std::ranges::borrowed_range<R> && Element<std::ranges::range_value_t<R>>;

/// A run of elements in the caller's memory.
struct HostElements {
  const void* data;
  std::size_t count;
  DType dtype;
};

/// What becomes of a number that the dtype asked for cannot hold.
enum class Overflow : bool { wrap, raise };

WEFT_API Array copy_elements(HostElements elements, const Shape& shape, std::optional<DType> dtype,
                             Overflow overflow);
WEFT_API Array borrow_pointer(Device device, const void* data, DType dtype, const Shape& shape,
                              const Shape& strides, std::shared_ptr<const void> owner);
WEFT_API Array borrow_elements(HostElements elements, const Shape& shape, const Shape& strides,
                               std::shared_ptr<const void> owner);
WEFT_API Array arange(Number start, Number stop, Number step, std::optional<DType> dtype);
[[noreturn]] WEFT_API void raise_ragged(std::size_t length, std::int64_t expected);

template <class R>
Array copy_range(const R& values, const Shape& shape, std::optional<DType> dtype,
                 Overflow overflow) {
  using T = std::ranges::range_value_t<R>;
  const auto count = static_cast<std::size_t>(std::ranges::size(values));
  if constexpr (std::ranges::contiguous_range<const R> && Element<T>) {
    return copy_elements({std::ranges::data(values), count, dtype_of<T>()}, shape, dtype, overflow);
  } else {
    std::vector<Stored<T>> run;
    allocating("array", [&] { run.reserve(count); });
    for (const T value : values) {
      if constexpr (Element<T>) {
        run.push_back(static_cast<Stored<T>>(value));
      } else {
        run.push_back(nearest_double(value));
      }
    }
    return copy_elements({run.data(), count, dtype_of<T>()}, shape, dtype, overflow);
  }
}

/// Collects the numbers of nested braced lists, and the shape that they make.
template <class Item, class T>
void unnest(std::initializer_list<Item> list, std::size_t depth, Shape& shape,
            std::vector<T>& values) {
  if (depth == shape.size()) shape.push_back(list.size());
  if (Int(list.size()) != shape[depth]) raise_ragged(list.size(), shape[depth]);
  for (const Item& item : list) {
    if constexpr (Numeric<Item>) {
      values.push_back(item);
    } else {
      unnest(item, depth + 1, shape, values);
    }
  }
}

template <class T, class Item>
Array copy_nested(std::initializer_list<Item> list, std::optional<DType> dtype) {
  Shape shape;
  std::vector<T> values;
  unnest(list, 0, shape, values);
  return copy_range(values, shape, dtype, Overflow::raise);
}

}  // namespace detail

// ---- Copies of C++ values
//
// The dtype is the C++ type's unless one is given: `array({1, 2})` is int32. A written-out number
// that the given dtype cannot hold is a DTypeError; a range is converted as by `astype`.
//
// `std::same_as<DType> auto` keeps a `{}` that is meant as a shape from being taken as a dtype.

/// A 0-d array.
template <Numeric T>
[[nodiscard]] Array array(T value, std::optional<DType> dtype = {}) {
  return detail::copy_range(std::initializer_list<T>{value}, {}, dtype, detail::Overflow::raise);
}

/// A braced list, laid out in `shape` in row-major order: `array({1, 2, 3, 4}, {2, 2})`.
template <Numeric T>
[[nodiscard]] Array array(std::initializer_list<T> values, const Shape& shape,
                          std::optional<DType> dtype = {}) {
  return detail::copy_range(values, shape, dtype, detail::Overflow::raise);
}

/// A vector: `array({1.f, 2.f})`.
template <Numeric T>
[[nodiscard]] Array array(std::initializer_list<T> values) {
  return array(values, values.size());
}
template <Numeric T>
[[nodiscard]] Array array(std::initializer_list<T> values, std::same_as<DType> auto dtype) {
  return array(values, values.size(), dtype);
}

/// A matrix: `array({{1, 2}, {3, 4}})`. Rows of different lengths are a ShapeError.
template <Numeric T>
[[nodiscard]] Array array(std::initializer_list<std::initializer_list<T>> rows,
                          std::optional<DType> dtype = {}) {
  return detail::copy_nested<T>(rows, dtype);
}

/// An array of rank 3, from lists three deep.
template <Numeric T>
[[nodiscard]] Array array(
    std::initializer_list<std::initializer_list<std::initializer_list<T>>> matrices,
    std::optional<DType> dtype = {}) {
  return detail::copy_nested<T>(matrices, dtype);
}

/// The numbers of a range, laid out in `shape` in row-major order.
template <detail::NumberRange R>
[[nodiscard]] Array array(const R& values, const Shape& shape, std::optional<DType> dtype = {}) {
  return detail::copy_range(values, shape, dtype, detail::Overflow::wrap);
}

/// A vector of the numbers of a range.
template <detail::NumberRange R>
[[nodiscard]] Array array(const R& values) {
  return array(values, std::ranges::size(values));
}
template <detail::NumberRange R>
[[nodiscard]] Array array(const R& values, std::same_as<DType> auto dtype) {
  return array(values, std::ranges::size(values), dtype);
}

// ---- Arrays over the caller's memory
//
// The memory is not copied and never written to. The array shows it as it is at each read, and one
// that is made from the array reads it at some time up to its own evaluation. `owner` is released
// after the last use. Strides count elements and may be negative; with none, the order is
// row-major.

/// The elements at `data`, which points to the first.
template <detail::Element T>
[[nodiscard]] Array borrow(const T* data, const Shape& shape, const Shape& strides = {},
                           std::shared_ptr<const void> owner = {}) {
  return detail::borrow_pointer(Device::cpu(), data, detail::dtype_of<T>(), shape, strides,
                                std::move(owner));
}

/// The same for any dtype, such as the 16-bit floats, which have no C++ type.
[[nodiscard]] Array borrow(const void* data, const Shape& shape, std::same_as<DType> auto dtype,
                           const Shape& strides = {}, std::shared_ptr<const void> owner = {}) {
  return detail::borrow_pointer(Device::cpu(), data, dtype, shape, strides, std::move(owner));
}

/// The same two for memory that is on `device`, where the array then is. An address that a GPU
/// cannot reach is a DeviceError.
template <detail::Element T>
[[nodiscard]] Array borrow(Device device, const T* data, const Shape& shape,
                           const Shape& strides = {}, std::shared_ptr<const void> owner = {}) {
  return detail::borrow_pointer(device, data, detail::dtype_of<T>(), shape, strides,
                                std::move(owner));
}
[[nodiscard]] Array borrow(Device device, const void* data, const Shape& shape,
                           std::same_as<DType> auto dtype, const Shape& strides = {},
                           std::shared_ptr<const void> owner = {}) {
  return detail::borrow_pointer(device, data, dtype, shape, strides, std::move(owner));
}

/// The elements of a contiguous range. Reaching outside it is a ShapeError.
template <detail::Borrowable R>
[[nodiscard]] Array borrow(R&& values, const Shape& shape, const Shape& strides = {},
                           std::shared_ptr<const void> owner = {}) {
  constexpr DType dtype = detail::dtype_of<std::ranges::range_value_t<R>>();
  return detail::borrow_elements({std::ranges::data(values), std::ranges::size(values), dtype},
                                 shape, strides, std::move(owner));
}

/// A whole contiguous range, as a vector.
template <detail::Borrowable R>
[[nodiscard]] Array borrow(R&& values) {
  return borrow(std::ranges::data(values), std::ranges::size(values));
}

// ---- Formulas, which take no memory until they are evaluated

/// All zeros.
[[nodiscard]] WEFT_API Array zeros(const Shape& shape, DType dtype);
/// All ones.
[[nodiscard]] WEFT_API Array ones(const Shape& shape, DType dtype);
/// `value`, cast to `dtype` and broadcast to `shape`.
[[nodiscard]] WEFT_API Array full(const Shape& shape, Operand value, DType dtype);
/// Zeros in the shape of `x`, and in its dtype unless one is given.
[[nodiscard]] WEFT_API Array zeros_like(const Array& x, std::optional<DType> dtype = {});
/// Ones in the shape of `x`, and in its dtype unless one is given.
[[nodiscard]] WEFT_API Array ones_like(const Array& x, std::optional<DType> dtype = {});
/// `value` in the shape of `x`, and in its dtype unless one is given.
[[nodiscard]] WEFT_API Array full_like(const Array& x, Operand value,
                                       std::optional<DType> dtype = {});
/// The identity matrix with `n` rows.
[[nodiscard]] WEFT_API Array eye(detail::Int n, DType dtype);
/// Ones on diagonal `k`, which is above the main one if it is positive, and zeros elsewhere.
[[nodiscard]] WEFT_API Array eye(detail::Int rows, detail::Int columns, detail::Int k, DType dtype);
/// `count` evenly spaced values from `start` to `stop`, both included.
[[nodiscard]] WEFT_API Array linspace(double start, double stop, detail::Int count, DType dtype);

/// `start`, `start + step`, ... short of `stop`. By default integers give int64 and floats float64.
template <Scalar A, Scalar B, Scalar C = int>
[[nodiscard]] Array arange(A start, B stop, C step = 1, std::optional<DType> dtype = {}) {
  return detail::arange(start, stop, step, dtype);
}
template <Scalar A, Scalar B>
[[nodiscard]] Array arange(A start, B stop, DType dtype) {
  return detail::arange(start, stop, 1, dtype);
}

/// 0, 1, ... short of `stop`.
template <Scalar T>
[[nodiscard]] Array arange(T stop, std::optional<DType> dtype = {}) {
  return detail::arange(0, stop, 1, dtype);
}

}  // namespace weft
