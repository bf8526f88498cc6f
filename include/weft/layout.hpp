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
/// Exchanges two axes.
[[nodiscard]] WEFT_API Array swapaxes(const Array& x, detail::Int first, detail::Int second);
/// Exchanges the last two: NumPy's `x.mT`.
[[nodiscard]] WEFT_API Array matrix_transpose(const Array& x);
/// Drops the given axes, whose extents must be 1, or all such axes.
[[nodiscard]] WEFT_API Array squeeze(const Array& x, const Axes& axes = {});
/// Adds an axis of extent 1, which is `axis` in the result.
[[nodiscard]] WEFT_API Array expand_dims(const Array& x, detail::Int axis);
/// Reverses the order along the given axes.
[[nodiscard]] WEFT_API Array flip(const Array& x, const Axes& axes = {});
/// Repeats `x` along new leading axes and axes of extent 1, with no copy.
[[nodiscard]] WEFT_API Array broadcast_to(const Array& x, const Shape& shape);

/// The shape that all of these broadcast to.
[[nodiscard]] WEFT_API Shape broadcast_shapes(const std::vector<Shape>& shapes);
/// Each array, broadcast against the others.
[[nodiscard]] WEFT_API Arrays broadcast_arrays(const Arrays& arrays);

/// The order of `meshgrid`'s first two axes: as in a plot, or as in a matrix.
enum class Indexing : std::uint8_t { xy, ij };
/// For each vector of coordinates, its value at every point of the grid that they span.
[[nodiscard]] WEFT_API Arrays meshgrid(const Arrays& vectors, Indexing indexing = Indexing::xy);

/// Joins arrays along an axis that they have. Their dtypes are promoted.
[[nodiscard]] WEFT_API Array concatenate(const Arrays& arrays, detail::Int axis = 0);
/// Joins arrays of one shape along a new axis.
[[nodiscard]] WEFT_API Array stack(const Arrays& arrays, detail::Int axis = 0);
/// The slices along `axis`, which they lack.
[[nodiscard]] WEFT_API Arrays unstack(const Array& x, detail::Int axis = 0);
/// Cuts `axis` before each position in `at`: `split(x, {2, 5})` is `x[:2]`, `x[2:5]` and `x[5:]`.
[[nodiscard]] WEFT_API Arrays split(const Array& x, const detail::List<detail::Int>& at,
                                    detail::Int axis = 0);
/// Moves elements `shift` places forward, and round from the end to the start.
[[nodiscard]] WEFT_API Array roll(const Array& x, detail::Whole shift, Axis axis = {});
/// Repeats the whole array, so many times along each axis.
[[nodiscard]] WEFT_API Array tile(const Array& x, const Shape& repeats);

/// What `pad` fills with.
enum class Pad : std::uint8_t {
  constant,   ///< one value
  edge,       ///< the nearest element
  wrap,       ///< the elements from the other end
  reflect,    ///< the mirror image, without repeating the edge
  symmetric,  ///< the mirror image, which starts with the edge
};

namespace detail {

struct PadSide {
  template <Integer T>
  PadSide(T count) : width(Int(count)) {}
  PadSide(Int count, Pad own_mode, std::optional<Operand> own_value = {})
      : width(count), mode(own_mode), value(std::move(own_value)) {}

  std::int64_t width;
  std::optional<Pad> mode;
  std::optional<Operand> value;
};

struct PadWidth {
  PadWidth(PadSide at_start, PadSide at_end)
      : before(std::move(at_start)), after(std::move(at_end)) {}
  template <Integer A, Integer B>
  PadWidth(const std::pair<A, B>& widths) : PadWidth(widths.first, widths.second) {}

  PadSide before, after;
};

}  // namespace detail

/// Extends each axis by its `{before, after}`, as in `pad(x, {{1, 1}, {0, 2}})`. One pair serves
/// for every axis. A side may have a mode and a value of its own, after its width:
///
///     pad(u, {{{1, Pad::constant, 100}, {1, Pad::edge}}})
[[nodiscard]] WEFT_API Array pad(const Array& x, const detail::List<detail::PadWidth>& widths,
                                 Pad mode = Pad::constant, Operand value = 0);

/// Zeroes what lies above diagonal `k` of the last two axes.
[[nodiscard]] WEFT_API Array tril(const Array& x, detail::Int k = 0);
/// Zeroes what lies below diagonal `k` of the last two axes.
[[nodiscard]] WEFT_API Array triu(const Array& x, detail::Int k = 0);

/// Diagonal `k` of two axes, as the last axis of the result.
[[nodiscard]] WEFT_API Array diagonal(const Array& x, detail::Int k = 0, detail::Int first = 0,
                                      detail::Int second = 1);
/// Diagonal `k` of a matrix; or for a vector, the square matrix that has it there.
[[nodiscard]] WEFT_API Array diag(const Array& x, detail::Int k = 0);

/// Each window of these extents, on new last axes. Nothing is copied.
///
///     Array moving_average = sliding_window_view(x, 20, -1).mean(-1);
[[nodiscard]] WEFT_API Array sliding_window_view(const Array& x, const Shape& window,
                                                 const Axes& axes = {});

}  // namespace weft
