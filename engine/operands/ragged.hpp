// Arrays with axes whose lengths are known only at run time, as `x(slice(0, i))` has in a loop.
//
// Such an axis has its greatest extent in the graph, and anything past its length. Only what joins
// or writes elements needs a mask, and that is made of ordinary primitives. So no transform or back
// end knows of lengths, and ir/passes/trim.hpp gives the work its true cost.
//
// An operation that asks such an array for its shape gets a TraceError.
#pragma once

#include <optional>
#include <vector>

#include "engine/graph/weak.hpp"
#include "engine/operands/affine.hpp"

namespace weft::ops {

using Lengths = std::vector<std::optional<Array>>;

inline bool is_ragged(const Array& x) { return detail::Handle::node(x).ragged != nullptr; }

/// Whether it is known to have no elements.
inline bool is_empty(const Array& x) { return detail::Handle::node(x).size == 0; }

/// Raises a TraceError for a ragged array.
void require_fixed(const char* operation, const Array& x);

/// Raises a TraceError if an empty result of ragged operands may have one of their axes, since an
/// empty array keeps no length.
void require_no_lost_length(const Shape& empty_shape);

/// `padded`, cut to these traced lengths, of which none is negative or past its extent.
Array ragged(Array padded, Lengths lengths);
Array ragged_like(const Array& x, Array padded);

Array padded(const Array& x);
Lengths lengths_of(const Array& x);
Affine length_of(const Array& x, int axis);

/// The padded array, with `value` past the lengths.
Array filled(const Array& x, Number value);

/// A vector of `extent` positions from `start` in an axis of extent `whole`, of which `length`
/// count, in the shape that `primitive::iota` would give it. The others are in range too.
Array ragged_positions(const Affine& start, const Affine& length, std::int64_t step,
                       std::int64_t extent, std::int64_t whole, int trailing);

/// Where these positions, which came from there, count. Nothing for any others.
std::optional<Array> mask_of_positions(const Array& positions);

/// Gives axes that have to be equally long one extent, where the arrays broadcast together.
void match_extents(Array& a, Array& b);
/// The same for values that are to broadcast to a shape whose positions are ragged.
Array with_extents_of(Array values, const Shape& shape, const Arrays& positions);

/// A 0-d int64 that is 0, and raises this error when evaluated unless all of the condition holds.
Array checked_zero(const Array& condition, primitive::CheckSite::Kind kind, const char* message);

/// What a new node with ragged operands stands for.
Array with_lengths_kept(const detail::Node& node);

}  // namespace weft::ops
