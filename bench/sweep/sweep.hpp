// Sets each kind of kernel beside the plain loop that a user would write.
#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <type_traits>
#include <vector>

#include <weft/weft.hpp>

namespace sweep {

namespace wf = weft;
using std::int64_t;

template <class T>
constexpr wf::DType dtype_of() {
  if constexpr (std::is_same_v<T, _Float16>) return wf::float16;
  if constexpr (std::is_same_v<T, float>) return wf::float32;
  if constexpr (std::is_same_v<T, double>) return wf::float64;
  if constexpr (std::is_same_v<T, std::int32_t>) return wf::int32;
  if constexpr (std::is_same_v<T, std::int64_t>) return wf::int64;
  return std::is_same_v<T, std::uint8_t> ? wf::uint8 : wf::uint64;
}

/// What a plain loop adds up in, and what it stores: the dtypes that Weft uses too.
template <class T>
using Total =
    std::conditional_t<std::is_integral_v<T>,
                       std::conditional_t<std::is_signed_v<T>, int64_t, std::uint64_t>, T>;
template <class T>
using Accumulator = std::conditional_t<std::is_same_v<T, _Float16>, float, Total<T>>;

/// Memory that both sides read, or that the plain loop writes.
template <class T>
struct Data : std::vector<T> {
  using std::vector<T>::vector;

  wf::Array array(const wf::Shape& shape) const {
    return wf::borrow(static_cast<const void*>(this->data()), shape, dtype_of<T>());
  }
  wf::Array array() const { return array({this->size()}); }
};

/// Integers in [low, high]. Sums of -1, 0 and 1 are exact in any order, so results can be compared.
template <class T>
Data<T> draw(int64_t count, int64_t low = std::is_unsigned_v<T> ? 0 : -1, int64_t high = 1) {
  static std::minstd_rand random;
  Data<T> data(count);
  for (T& x : data) x = static_cast<T>(low + static_cast<int64_t>(random()) % (high - low + 1));
  return data;
}

class Sweep {
 public:
  explicit Sweep(std::string filter) : filter_(std::move(filter)) {}

  /// Times both sides and prints a row. `plain` writes what `expected` starts with. Throws if the
  /// results differ.
  void compare(const std::string& name, const std::function<wf::Array()>& weft,
               const std::function<void()>& plain, const wf::Array& expected);
  void summarise() const;

  wf::DType dtype = wf::float32;
  int64_t size = 0;

 private:
  std::string filter_;
  std::vector<std::pair<double, std::string>> speedups_;  // from 100,000 elements up
};

// Each runs its cases in `sweep.dtype`.
void maps(Sweep& sweep);
void folds(Sweep& sweep);
void indexed(Sweep& sweep);

/// Calls `body` with a value of the C++ type for the dtype.
template <class Body>
void with_type(wf::DType dtype, Body body) {
  [&]<class... Ts>(Ts... values) { ((dtype_of<Ts>() == dtype ? body(values) : void()), ...); }(
      float{}, double{}, std::int32_t{}, int64_t{}, std::uint8_t{}, _Float16{});
}

inline constexpr std::initializer_list<int64_t> inner_extents{1, 2, 3, 5, 17, 101, 517, 1000};

}  // namespace sweep
