// The array, and the two argument types that can hold one.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <weft/arguments.hpp>
#include <weft/device.hpp>
#include <weft/dtype.hpp>
#include <weft/error.hpp>
#include <weft/export.hpp>
#include <weft/shape.hpp>

namespace weft {

class Array;
class At;
class Index;
class Operand;
using Arrays = std::vector<Array>;

namespace detail {

struct Handle;
struct Node;

/// Drops one handle's reference.
WEFT_API void release(Node* node) noexcept;

/// The operand's array, which for a number is 0-d and weak.
WEFT_API Array as_array(const Operand& x);

/// A 0-d complex128 array that is promoted as a weak number is.
WEFT_API Array complex_number(double real, double imaginary);

/// A parameter for an array of indices, which notes the caller for an IndexError that comes later.
struct Indices {
  Indices(const Array& indices, CallSite caller = CallSite::here())
      : array(indices), site(caller) {}

  const Array& array;
  CallSite site;
};

template <class R>
concept WritableElements =
    std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
    Element<std::ranges::range_value_t<R>> &&
    !std::is_const_v<std::remove_reference_t<std::ranges::range_reference_t<R>>>;

}  // namespace detail

/// An immutable n-dimensional value behind a cheap handle. Operations only record what is to be
/// done; it is fused, compiled and run when the elements are needed.
///
///     auto y = (x * 2 + 1).cumsum(0);  // nothing has run
///     float last = y[-1].item<float>();
class WEFT_API Array {
 public:
  /// An empty float32 array of shape {0}, which a moved-from array is too.
  Array() = default;
  Array(const Array& other);
  Array(Array&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  /// Only variables can be assigned to, so `x(i) = v` does not compile: write `x = x.at(i).set(v)`.
  Array& operator=(const Array& other) &;
  Array& operator=(Array&& other) & noexcept;
  ~Array() {
    if (node_ != nullptr) detail::release(node_);
  }

  /// These rebind this handle alone. As in NumPy, they keep its shape and dtype, or throw.
  Array& operator+=(Operand other) &;
  Array& operator-=(Operand other) &;
  Array& operator*=(Operand other) &;
  Array& operator/=(Operand other) &;
  Array& operator%=(Operand other) &;
  Array& operator&=(Operand other) &;
  Array& operator|=(Operand other) &;
  Array& operator^=(Operand other) &;

  // A compiler shows the line that it refuses, and so the advice on it.
  // clang-format off
  template <class T> void operator=(T&&) && = delete;   // write x = x.at(i).set(v)
  template <class T> void operator+=(T&&) && = delete;  // write x = x.at(i).add(v)
  template <class T> void operator-=(T&&) && = delete;  // write x = x.at(i).add(-v)
  template <class T> void operator*=(T&&) && = delete;  // write x = x.at(i).multiply(v)
  template <class T> void operator/=(T&&) && = delete;  // write x = x.at(i).set(x(i) / v)
  void begin() const = delete;  // write scan or vmap, x[i] for each row, or x.to_vector<T>()
  void end() const = delete;
  // clang-format on

  // ---- Known without evaluating. But a length that is known only at run time is a TraceError

  /// The extents of all axes.
  [[nodiscard]] Shape shape() const;
  /// The extent of one axis, which may be negative.
  [[nodiscard]] std::int64_t shape(detail::Int axis) const;
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const;
  /// The number of axes.
  [[nodiscard]] int ndim() const;
  /// The type of the elements.
  [[nodiscard]] DType dtype() const;
  /// Where the elements are, or will be.
  [[nodiscard]] Device device() const;

  // ---- Reading: these evaluate and wait

  /// Computes the elements now, and gives back the same array.
  Array eval() const;  // NOLINT(modernize-use-nodiscard): often called for its effect alone

  /// The only element, converted as `astype` would. More or fewer are a ShapeError.
  template <Numeric T>
  [[nodiscard]] T item() const {
    detail::Stored<T> value{};
    read_item(&value, detail::dtype_of<T>());
    return static_cast<T>(value);
  }

  /// The elements in row-major order, converted as `astype` would.
  template <Numeric T>
  [[nodiscard]] std::vector<T> to_vector() const {
    return detail::allocating("to_vector", [&] {
      std::vector<detail::Stored<T>> values(static_cast<std::size_t>(eval().size()));
      read(values.data(), detail::dtype_of<T>());
      if constexpr (std::same_as<T, detail::Stored<T>>) {
        return values;
      } else {
        return std::vector<T>(values.begin(), values.end());
      }
    });
  }

  /// The elements in row-major order, with no copy, for as long as this array lives. `T` must
  /// match the dtype exactly, and the array must be on the CPU.
  template <detail::Element T>
  [[nodiscard]] std::span<const T> span() const& {
    return {static_cast<const T*>(elements(detail::dtype_of<T>())),
            static_cast<std::size_t>(size())};
  }
  template <detail::Element T>
  std::span<const T> span() const&& = delete;

  /// Computes the elements straight into `destination`, which the expression may itself borrow.
  /// The sizes must be equal. As in `np.copyto`, floats do not go into integers.
  template <detail::WritableElements R>
  void copy_to(R&& destination) const {
    copy_to(Device::cpu(), destination);
  }

  /// The same for memory that is on `device`: `x.copy_to(gpu, std::span(pointer, count))`.
  template <detail::WritableElements R>
  void copy_to(Device device, R&& destination) const {
    write(device, std::ranges::data(destination), std::ranges::size(destination),
          detail::dtype_of<std::ranges::range_value_t<R>>());
  }

  /// This array, evaluated into memory of its own. `borrow(...).eval()` still reads the caller's.
  [[nodiscard]] Array copy() const;

  // ---- Indexing

  /// NumPy's `x[i]`.
  [[nodiscard]] Array operator[](const Index& index) const;

  /// NumPy's `x[i, j, ...]`, as in `x(rows, slice(1, {}), newaxis)`.
  template <std::convertible_to<Index>... Rest>
  [[nodiscard]] Array operator()(const Index& first, const Rest&... rest) const;
  [[nodiscard]] Array operator()() const { return subscript({}, {}); }

  /// The same, for a subscript that is put together at run time.
  [[nodiscard]] Array index(const std::vector<Index>& indices,
                            detail::CallSite site = detail::CallSite::here()) const;

  /// Names elements to read or update: `x.at(rows).add(1)`.
  template <std::convertible_to<Index>... Rest>
  [[nodiscard]] At at(const Index& first, const Rest&... rest) const;
  [[nodiscard]] At at() const;
  [[nodiscard]] At at(std::vector<Index> indices,
                      detail::CallSite site = detail::CallSite::here()) const;
  /// `at({0, 2})` would look like rows 0 and 2. Write `at(0, 2)` or `at(array({0, 2}))`.
  At at(std::initializer_list<Index>) const = delete;

  /// This array on `device`. One that is elsewhere is evaluated now, and copied.
  [[nodiscard]] Array to(Device device) const;

  // ---- The free functions of the same names, as methods, so that calls chain

  [[nodiscard]] Array astype(DType dtype) const;
  [[nodiscard]] Array reshape(const Shape& shape) const;
  [[nodiscard]] Array flatten() const;
  [[nodiscard]] Array transpose(const Axes& axes = {}) const;
  [[nodiscard]] Array squeeze(const Axes& axes = {}) const;
  [[nodiscard]] Array flip(const Axes& axes = {}) const;
  [[nodiscard]] Array broadcast_to(const Shape& shape) const;

  [[nodiscard]] Array clip(Operand low, Operand high) const;
  [[nodiscard]] Array pow(Operand exponent) const;
  [[nodiscard]] Array abs() const;
  [[nodiscard]] Array real() const;
  [[nodiscard]] Array imag() const;
  [[nodiscard]] Array conj() const;
  [[nodiscard]] Array sign() const;
  [[nodiscard]] Array signbit() const;
  [[nodiscard]] Array square() const;
  [[nodiscard]] Array sqrt() const;
  [[nodiscard]] Array rsqrt() const;
  [[nodiscard]] Array reciprocal() const;
  [[nodiscard]] Array exp() const;
  [[nodiscard]] Array expm1() const;
  [[nodiscard]] Array log() const;
  [[nodiscard]] Array log1p() const;
  [[nodiscard]] Array log2() const;
  [[nodiscard]] Array log10() const;
  [[nodiscard]] Array sin() const;
  [[nodiscard]] Array cos() const;
  [[nodiscard]] Array tan() const;
  [[nodiscard]] Array asin() const;
  [[nodiscard]] Array acos() const;
  [[nodiscard]] Array atan() const;
  [[nodiscard]] Array sinh() const;
  [[nodiscard]] Array cosh() const;
  [[nodiscard]] Array tanh() const;
  [[nodiscard]] Array asinh() const;
  [[nodiscard]] Array acosh() const;
  [[nodiscard]] Array atanh() const;
  [[nodiscard]] Array erf() const;
  [[nodiscard]] Array sigmoid() const;
  [[nodiscard]] Array floor() const;
  [[nodiscard]] Array ceil() const;
  [[nodiscard]] Array trunc() const;
  [[nodiscard]] Array round() const;
  [[nodiscard]] Array isnan() const;
  [[nodiscard]] Array isinf() const;
  [[nodiscard]] Array isfinite() const;
  [[nodiscard]] Array logical_not() const;

  [[nodiscard]] Array sum(const Axes& axes = {}, KeepDims keep = {},
                          std::optional<DType> dtype = {}) const;
  [[nodiscard]] Array prod(const Axes& axes = {}, KeepDims keep = {},
                           std::optional<DType> dtype = {}) const;
  [[nodiscard]] Array mean(const Axes& axes = {}, KeepDims keep = {}) const;
  [[nodiscard]] Array min(const Axes& axes = {}, KeepDims keep = {}) const;
  [[nodiscard]] Array max(const Axes& axes = {}, KeepDims keep = {}) const;
  [[nodiscard]] Array any(const Axes& axes = {}, KeepDims keep = {}) const;
  [[nodiscard]] Array all(const Axes& axes = {}, KeepDims keep = {}) const;
  [[nodiscard]] Array var(const Axes& axes = {}, KeepDims keep = {}, detail::Int ddof = 0) const;
  [[nodiscard]] Array std(const Axes& axes = {}, KeepDims keep = {}, detail::Int ddof = 0) const;
  [[nodiscard]] Array argmin(Axis axis = {}, KeepDims keep = {}) const;
  [[nodiscard]] Array argmax(Axis axis = {}, KeepDims keep = {}) const;
  [[nodiscard]] Array cumsum(Axis axis = {}, std::optional<DType> dtype = {}) const;
  [[nodiscard]] Array cumprod(Axis axis = {}, std::optional<DType> dtype = {}) const;
  [[nodiscard]] Array sort(detail::Int axis = -1) const;
  [[nodiscard]] Array argsort(detail::Int axis = -1) const;
  [[nodiscard]] Array matmul(const Array& other) const;

  [[nodiscard]] Array take(detail::Indices indices, Axis axis = {}) const;
  [[nodiscard]] Array insert(const Index& where, Operand values, Axis axis = {}) const;
  [[nodiscard]] Array index_add(detail::Int axis, detail::Indices index, Operand values) const;
  [[nodiscard]] Array index_add(detail::Int axis, detail::Indices index, Operand values,
                                Operand alpha) const;

 private:
  friend struct detail::Handle;

  void read(void* destination, DType as) const;
  void read_item(void* destination, DType as) const;
  void write(Device device, void* destination, std::size_t count, DType as) const;
  [[nodiscard]] const void* elements(DType expected) const;
  [[nodiscard]] Array subscript(std::span<const Index> indices, detail::CallSite site) const;

  detail::Node* node_ = nullptr;
};

/// An array or a C++ number. A number is weak, as Python's are in NumPy 2: it takes the other
/// operand's dtype where that is of its kind, and is a DTypeError if it does not fit. Arithmetic on
/// numbers alone gives a 0-d array that is weak too.
class Operand {
 public:
  Operand(const Array& array) : array_(array) {}
  Operand(Array&& array) : array_(std::move(array)) {}
  template <Scalar T>
  Operand(T number) : Operand(detail::Number(number)) {}
  template <Complex T>
  Operand(T z)
      : array_(detail::complex_number(detail::nearest_double(z.real()),
                                      detail::nearest_double(z.imag()))) {}
  Operand(std::same_as<detail::Number> auto number) : number_(number), is_number_(true) {}

 private:
  friend struct detail::Access;

  Array array_;
  detail::Number number_;
  bool is_number_ = false;
};

/// A slice with a bound that is an array. In a traced function its length is known only at run
/// time.
struct ArraySlice {
  Slice known;  ///< the step, and the bounds that are not in the following
  std::optional<Array> start, stop;
};

namespace detail {

template <class T>
concept ArrayBound = std::derived_from<T, Array> || std::same_as<T, Operand>;

/// Reads the bounds that are not traced.
WEFT_API ArraySlice array_slice(Slice known, const std::optional<Operand>& start,
                                const std::optional<Operand>& stop);

}  // namespace detail

/// As for integers, with a 0-d integer array for either bound: `x(slice(0, i))`.
template <detail::ArrayBound A, detail::ArrayBound B>
[[nodiscard]] ArraySlice slice(const A& start, const B& stop, detail::Int step = 1) {
  return detail::array_slice({.step = step}, start, stop);
}
template <detail::ArrayBound A>
[[nodiscard]] ArraySlice slice(const A& start, detail::OptionalInt<std::int64_t> stop,
                               detail::Int step = 1) {
  return detail::array_slice({.stop = stop, .step = step}, start, {});
}
template <detail::ArrayBound B>
[[nodiscard]] ArraySlice slice(detail::OptionalInt<std::int64_t> start, const B& stop,
                               detail::Int step = 1) {
  return detail::array_slice({.start = start, .step = step}, {}, stop);
}

/// One entry between NumPy's square brackets.
class Index {
 public:
  /// One position, which drops its axis. A bool is a 0-d mask.
  template <class T>
    requires detail::Integer<T> || std::same_as<T, bool>
  Index(T position, detail::CallSite site = detail::CallSite::here())
      : entry_(detail::Number(position)), site_(site) {}
  Index(Slice range, detail::CallSite site = detail::CallSite::here())
      : entry_(range), site_(site) {}
  Index(const ArraySlice& range, detail::CallSite site = detail::CallSite::here())
      : entry_(range.known), site_(site) {
    if (range.start || range.stop) entry_ = std::make_shared<const ArraySlice>(range);
  }
  Index(NewAxis axis, detail::CallSite site = detail::CallSite::here())
      : entry_(axis), site_(site) {}
  Index(Ellipsis axes, detail::CallSite site = detail::CallSite::here())
      : entry_(axes), site_(site) {}
  /// Positions of any integer dtype, or a boolean mask of any rank.
  Index(Array indices, detail::CallSite site = detail::CallSite::here())
      : entry_(std::move(indices)), site_(site) {}
  Index(const std::same_as<Operand> auto& either, detail::CallSite site = detail::CallSite::here())
      : Index(detail::as_array(either), site) {}

 private:
  friend class Array;
  friend struct detail::Access;

  std::variant<detail::Number, Slice, NewAxis, Ellipsis, Array, std::shared_ptr<const ArraySlice>>
      entry_;
  detail::CallSite site_;
};

/// Some elements of an array, as `Array::at` names them. An update gives a new array and leaves the
/// old one as it was; `x = x.at(i).add(v)` reuses the memory when nothing else holds `x`.
///
/// Values broadcast to the shape of `get()` and are cast to the array's dtype first.
class WEFT_API At {
 public:
  /// Chooses what becomes of indices that are out of range. The default is `Bounds::raise`.
  [[nodiscard]] At bounds(Bounds mode) const;
  /// Promises that no position repeats. If one does, values are unspecified but memory is safe.
  [[nodiscard]] At unique() const;

  /// The elements themselves.
  [[nodiscard]] Array get() const;
  /// The array with the elements replaced. Where a position repeats, the last value wins.
  [[nodiscard]] Array set(Operand values) const;
  /// `np.add.at`: every repeat of a position counts. Floats into integers are a DTypeError.
  [[nodiscard]] Array add(Operand values) const;
  /// `np.multiply.at`.
  [[nodiscard]] Array multiply(Operand values) const;
  /// `np.minimum.at`.
  [[nodiscard]] Array min(Operand values) const;
  /// `np.maximum.at`.
  [[nodiscard]] Array max(Operand values) const;

 private:
  friend class Array;
  friend struct detail::Access;

  At(Array array, std::vector<Index> indices, detail::CallSite site)
      : array_(std::move(array)), indices_(std::move(indices)), site_(site) {}

  Array array_;
  std::vector<Index> indices_;
  detail::CallSite site_;
  Bounds bounds_ = Bounds::raise;
  bool unique_ = false;
};

// The first index is not deduced, so it is converted at the call and knows the caller's line.

template <std::convertible_to<Index>... Rest>
Array Array::operator()(const Index& first, const Rest&... rest) const {
  return subscript(std::array<Index, 1 + sizeof...(Rest)>{first, rest...}, first.site_);
}

template <std::convertible_to<Index>... Rest>
At Array::at(const Index& first, const Rest&... rest) const {
  std::vector<Index> indices;
  indices.reserve(1 + sizeof...(Rest));
  indices.push_back(first);
  (indices.emplace_back(rest), ...);
  return {*this, std::move(indices), first.site_};
}

}  // namespace weft
