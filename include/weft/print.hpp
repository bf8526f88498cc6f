// Printing through streams and through fmt, as NumPy prints.
#pragma once

#include <iosfwd>
#include <string>

#include <fmt/format.h>

#include <weft/array.hpp>

namespace weft {

/// Evaluates `x` and prints its elements, summarised if there are many.
WEFT_API std::ostream& operator<<(std::ostream& stream, const Array& x);
/// Prints a tuple: `(3, 4)`.
WEFT_API std::ostream& operator<<(std::ostream& stream, const Shape& shape);
/// Prints NumPy's name: `float32`.
WEFT_API std::ostream& operator<<(std::ostream& stream, DType dtype);
/// Prints the name that WEFT_DEVICE takes: `cpu`.
WEFT_API std::ostream& operator<<(std::ostream& stream, Device device);

namespace detail {

WEFT_API std::string to_string(const Array& x);
inline std::string to_string(DType dtype) { return std::string(name_of(dtype)); }

/// Formats a value as its text, so that widths and alignment work as for a string.
template <class T>
struct TextFormatter : fmt::formatter<fmt::string_view> {
  template <class Context>
  auto format(const T& value, Context& context) const {
    return allocating("print", [&] {
      return fmt::formatter<fmt::string_view>::format(detail::to_string(value), context);
    });
  }
};

}  // namespace detail
}  // namespace weft

template <>
struct fmt::formatter<weft::Array> : weft::detail::TextFormatter<weft::Array> {};
template <>
struct fmt::formatter<weft::Shape> : weft::detail::TextFormatter<weft::Shape> {};
template <>
struct fmt::formatter<weft::DType> : weft::detail::TextFormatter<weft::DType> {};
template <>
struct fmt::formatter<weft::Device> : weft::detail::TextFormatter<weft::Device> {};
