// From what stands between NumPy's square brackets to the positions that it names.
#pragma once

#include <optional>
#include <span>

#include <weft/array.hpp>

#include "engine/graph/access.hpp"
#include "engine/graph/primitives.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/views.hpp"

namespace weft::ops {

/// The call that an error belongs to.
struct Caller {
  const char* operation;
  detail::CallSite site;

  primitive::CheckSite on_axis(int axis, std::int64_t extent) const {
    return {operation, axis, extent, site.file, site.line};
  }
};

/// Some elements of an array, in the form that `primitive::gather` and `scatter` take.
struct Elements {
  Arrays positions;            ///< one for each axis of the array, all in range
  Shape shape;                 ///< of the elements, to which the other members broadcast
  std::optional<Array> valid;  ///< false where an index was dropped
  bool distinct = false;       ///< whether it is known that no position repeats
};

/// Whether the subscript is one of NumPy's basic ones, which pick by no array, and all
/// lengths are known.
bool is_basic(const Array& x, std::span<const Index> indices, Bounds bounds);

using Position = detail::InlineList<std::int64_t, 5>;

/// Whether the subscript is an integer in range for each axis. If so, it gives their `position`.
inline bool names_element(const Array& x, std::span<const Index> indices, Bounds bounds,
                          Position& position) {
  const Shape& shape = shape_of(x);
  if (indices.size() != shape.size() || indices.empty() || bounds != Bounds::raise || is_ragged(x))
    return false;
  for (const std::int64_t* extent = shape.data(); const Index& index : indices) {
    const auto* number = detail::Access::entry<detail::Number>(index);
    if (number == nullptr || number->dtype != int64) return false;
    const auto given = static_cast<std::int64_t>(number->bits);
    if (given < -*extent || given >= *extent) return false;
    position.push_back(given < 0 ? given + *extent : given);
    ++extent;
  }
  return true;
}

/// For a basic subscript.
View view_of(const Caller& caller, const Array& x, std::span<const Index> indices);

/// Waits for the length of any mask.
Elements locate(const Caller& caller, const Array& x, std::span<const Index> indices,
                Bounds bounds = Bounds::raise);

/// `x[indices]`.
Array read(const Caller& caller, const Array& x, std::span<const Index> indices,
           Bounds bounds = Bounds::raise);

/// A subscript that is one mask among whole axes.
struct LoneMask {
  Array mask;    ///< broadcasts to the array's shape
  Shape behind;  ///< the extents of the axes after the mask's
};

std::optional<LoneMask> lone_mask(const char* operation, const Array& x,
                                  std::span<const Index> indices);

/// Raises a DTypeError for any other dtype.
void require_integers(const char* operation, const char* what, const Array& indices);

/// An index that is known at the call, treated as `primitive::check` would treat it.
std::int64_t check_now(detail::Number index, std::int64_t wrap, std::int64_t limit,
                       const primitive::CheckSite& site);

}  // namespace weft::ops
