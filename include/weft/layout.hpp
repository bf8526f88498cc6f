// Operations that rearrange elements by a fixed pattern. They fuse with what comes before and
// after.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/array.hpp>

namespace weft {

/// The same elements in row-major order under a new shape. One extent may be -1, to be worked out.
[[nodiscard]] WEFT_API Array reshape(const Array& x, const Shape& shape);
/// The elements in row-major order, on one axis.
[[nodiscard]] WEFT_API Array flatten(const Array& x);
/// The axes in the given order, or reversed.
[[nodiscard]] WEFT_API Array transpose(const Array& x, const Axes& axes = {});
/// Moves one axis and keeps the order of the others.
[[nodiscard]] WEFT_API Array moveaxis(const Array& x, detail::Int from, detail::Int to);
/// Drops the given axes, whose extents must be 1, or all such axes.
[[nodiscard]] WEFT_API Array squeeze(const Array& x, const Axes& axes = {});
/// Adds an axis of extent 1, which is `axis` in the result.
[[nodiscard]] WEFT_API Array expand_dims(const Array& x, detail::Int axis);
/// Reverses the order along the given axes.
[[nodiscard]] WEFT_API Array flip(const Array& x, const Axes& axes = {});
/// Repeats `x` along new leading axes and axes of extent 1, with no copy.
[[nodiscard]] WEFT_API Array broadcast_to(const Array& x, const Shape& shape);

/// Joins arrays along an axis that they have. Their dtypes are promoted.
[[nodiscard]] WEFT_API Array concatenate(const Arrays& arrays, detail::Int axis = 0);
/// Joins arrays of one shape along a new axis.
[[nodiscard]] WEFT_API Array stack(const Arrays& arrays, detail::Int axis = 0);
/// Cuts `axis` before each position in `at`: `split(x, {2, 5})` is `x[:2]`, `x[2:5]` and `x[5:]`.
[[nodiscard]] WEFT_API Arrays split(const Array& x, const detail::List<detail::Int>& at,
                                    detail::Int axis = 0);
/// Moves elements `shift` places forward, and round from the end to the start.
[[nodiscard]] WEFT_API Array roll(const Array& x, detail::Whole shift, Axis axis = {});
/// Repeats the whole array, so many times along each axis.
[[nodiscard]] WEFT_API Array tile(const Array& x, const Shape& repeats);

/// What `pad` fills with.
enum class Pad : std::uint8_t {
  constant,  ///< one value
  edge,      ///< the nearest element
  wrap,      ///< the elements from the other end
  reflect,   ///< the mirror image, without repeating the edge
};

namespace detail {

struct PadWidth {
  PadWidth(Int at_start, Int at_end) : before(at_start), after(at_end) {}
  template <Integer A, Integer B>
  PadWidth(const std::pair<A, B>& widths) : PadWidth(widths.first, widths.second) {}

  std::int64_t before;
  std::int64_t after;
};

}  // namespace detail

/// Extends each axis by its `{before, after}`, as in `pad(x, {{1, 1}, {0, 2}})`. One pair serves
/// for every axis.
[[nodiscard]] WEFT_API Array pad(const Array& x, const detail::List<detail::PadWidth>& widths,
                                 Pad mode = Pad::constant, Operand value = 0);

/// Zeroes what lies above diagonal `k` of the last two axes.
[[nodiscard]] WEFT_API Array tril(const Array& x, detail::Int k = 0);
/// Zeroes what lies below diagonal `k` of the last two axes.
[[nodiscard]] WEFT_API Array triu(const Array& x, detail::Int k = 0);

}  // namespace weft
