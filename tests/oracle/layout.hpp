// Operations that only move elements. Axes are not negative.
#pragma once

#include <optional>

#include "tests/oracle/tensor.hpp"

namespace weft::oracle {

/// Row-major positions in some tensor. A negative one names no element.
using Positions = std::vector<int64_t>;

/// `start`, `start + step`, ...
Positions progression(int64_t count, int64_t start = 0, int64_t step = 1);

/// Every sum of one offset from each list, with the last list varying fastest.
Positions all_sums(const std::vector<Positions>& offsets);

Extents row_major_strides(const Extents& shape);

/// The positions of a strided view's elements, from its first.
Positions strided(const Extents& shape, const Extents& strides);

/// The shape that both broadcast to, if there is one.
std::optional<Extents> broadcast(const Extents& a, const Extents& b);

/// The elements at `positions`, and 0 where those name none.
Tensor pick(const Tensor& x, const Extents& shape, const Positions& positions);

/// The slices at `which` along `axis`, and slices of `fill` where it is negative.
Tensor along(const Tensor& x, int axis, const Positions& which, Real fill = 0);

Tensor reshape(const Tensor& x, const Extents& shape);
Tensor transpose(const Tensor& x, const Extents& axes);
Tensor broadcast_to(const Tensor& x, const Extents& shape);
Tensor concatenate(const std::vector<const Tensor*>& pieces, int axis);
Tensor roll(const Tensor& x, int64_t shift, int axis);
Tensor tile(const Tensor& x, const Extents& repeats);
Tensor tril(const Tensor& x, int64_t diagonal);

enum class Padding : std::uint8_t { constant, edge, wrap, reflect };
Tensor pad(const Tensor& x, int axis, int64_t before, int64_t after, Padding mode, Real fill);

/// `slices` has one slice along `axis` for each of the positions, which may be negative.
Tensor insert(const Tensor& x, const Tensor& positions, const Tensor& slices, int axis);
Tensor erase(const Tensor& x, const Tensor& positions, int axis);
Tensor repeat(const Tensor& x, const Tensor& counts, int axis);

/// Cut, or padded with zeros, to `length` along `axis`.
Tensor with_length(const Tensor& x, int axis, int64_t length);

}  // namespace weft::oracle
