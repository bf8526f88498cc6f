// Shapes, and the integer parameter that extents, axes and counts are passed as.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <ranges>
#include <string>
#include <type_traits>
#include <utility>

#include <weft/export.hpp>

namespace weft {
namespace detail {

inline constexpr std::size_t max_rank = 32;
inline constexpr std::int64_t max_elements = std::int64_t{1} << 48;

template <class T>
concept Character = std::same_as<T, char> || std::same_as<T, wchar_t> || std::same_as<T, char8_t> ||
                    std::same_as<T, char16_t> || std::same_as<T, char32_t>;

template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool> && !Character<T>;

template <class R>
concept IntegerRange = std::ranges::sized_range<const R> && Integer<std::ranges::range_value_t<R>>;

/// A value too large for `To` stays too large, where a plain cast could wrap it into range.
template <class To, Integer From>
constexpr To saturate(From value) {
  using Limits = std::numeric_limits<To>;
  if (std::in_range<To>(value)) return static_cast<To>(value);
  return value > 0 ? Limits::max() : Limits::min();
}

/// A parameter that takes any integer type without narrowing, and neither a bool nor a float.
struct Int {
  template <Integer T>
  constexpr Int(T number) : value(saturate<std::int64_t>(number)) {}
  constexpr operator std::int64_t() const { return value; }

  std::int64_t value;
};

}  // namespace detail

/// The extents of an array's axes: `{3, 4}`, or any range of integers. `{}` is a 0-d array's.
/// More than 32 extents are a ShapeError.
class WEFT_API Shape {
 public:
  using value_type = std::int64_t;

  Shape() = default;

  template <detail::Integer... Ints>
  Shape(Ints... extents) {
    (push_back(extents), ...);
  }

  template <class R>
    requires(!std::same_as<R, Shape> && detail::IntegerRange<R>)
  Shape(const R& extents) {
    for (const auto extent : extents) push_back(extent);
  }

  Shape(const Shape& other) : inline_(other.inline_), size_(other.size_) {
    if (other.spill_) spill_ = std::make_unique<Spill>(*other.spill_);
  }
  Shape(Shape&& other) noexcept
      : inline_(other.inline_),
        spill_(std::move(other.spill_)),
        size_(std::exchange(other.size_, 0)) {}
  Shape& operator=(const Shape& other) { return *this = Shape(other); }
  Shape& operator=(Shape&& other) noexcept {
    inline_ = other.inline_;
    spill_ = std::move(other.spill_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~Shape() = default;

  /// The number of axes.
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  /// One extent. A negative axis counts from the end, and one out of range is a ShapeError.
  [[nodiscard]] std::int64_t operator[](detail::Int axis) const {
    const std::int64_t place = axis < 0 ? axis + static_cast<std::int64_t>(size_) : axis.value;
    if (static_cast<std::size_t>(place) >= size_) raise_bad_axis(axis);
    return data()[place];
  }

  [[nodiscard]] const std::int64_t* data() const {
    return spill_ ? spill_->data() : inline_.data();
  }
  [[nodiscard]] std::int64_t* data() { return spill_ ? spill_->data() : inline_.data(); }
  [[nodiscard]] const std::int64_t* begin() const { return data(); }
  [[nodiscard]] const std::int64_t* end() const { return data() + size_; }
  [[nodiscard]] std::int64_t* begin() { return data(); }
  [[nodiscard]] std::int64_t* end() { return data() + size_; }

  /// Adds a last axis.
  void push_back(detail::Int extent) {
    if (size_ >= inline_.size()) make_room();
    data()[size_++] = extent;
  }

  [[nodiscard]] bool operator==(const Shape& other) const {
    // The explicit predicate keeps this a loop: a call to memcmp costs more than a few extents do.
    return std::equal(begin(), end(), other.begin(), other.end(),
                      [](std::int64_t a, std::int64_t b) { return a == b; });
  }

 private:
  using Spill = std::array<std::int64_t, detail::max_rank>;

  void make_room();
  [[noreturn]] void raise_bad_axis(std::int64_t axis) const;

  std::array<std::int64_t, 5> inline_{};
  std::unique_ptr<Spill> spill_;  // holds all the extents, once they outgrow `inline_`
  std::size_t size_ = 0;
};

namespace detail {

/// As NumPy prints a shape: `()`, `(3,)`, `(3, 4)`.
WEFT_API std::string to_string(const Shape& shape);

}  // namespace detail
}  // namespace weft
