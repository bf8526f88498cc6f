#include "engine/operands/ragged.hpp"

#include <algorithm>

#include <weft/elementwise.hpp>

#include "engine/graph/fail.hpp"
#include "engine/graph/watcher.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/views.hpp"

namespace weft::ops {
namespace {

using detail::Handle;
using detail::Node;
using ir::Combine;
using ir::Op;
using ir::Primitive;
using Kind = primitive::CheckSite::Kind;

/// Marks a `select` of positions, beside the bits of ir::Node::fills_with.
constexpr std::int64_t pads_positions = 1 << 16;

Array prefix(std::int64_t extent, const Array& length, int trailing) {
  const Array ramp = primitive::iota(extent, 0, 1, trailing);
  return primitive::elementwise(Op::less, bool_, shape_of(ramp), ramp, length);
}

/// True within the lengths of these axes.
std::optional<Array> mask_of(const Shape& shape, const Lengths& lengths,
                             AxisSet axes = ~AxisSet{0}) {
  std::optional<Array> mask;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (!lengths[axis] || !has(axes, axis)) continue;
    const Array own =
        prefix(shape[axis], *lengths[axis], static_cast<int>(shape.size()) - 1 - axis);
    mask = mask ? *mask & own : own;
  }
  return mask;
}

Array filled_along(const Array& x, AxisSet axes, const Array& value) {
  const std::optional<Array> mask = mask_of(shape_of(x), lengths_of(x), axes);
  return mask ? primitive::elementwise(Op::select, x.dtype(), shape_of(x), *mask, padded(x), value)
              : padded(x);
}

/// `x`, which has the errors of `zero` too.
Array after(const Array& x, const std::optional<Array>& zero) {
  return zero ? where(*zero == 0, x, x) : x;
}

/// The lengths of a shape that some arrays broadcast to.
struct Broadcast {
  Broadcast(const Shape& shape, std::span<const Array> arrays) : lengths(shape.size()) {
    const auto each_axis = [&](auto visit) {
      for (const Array& x : arrays) {
        for (int axis = 0; axis < x.ndim(); ++axis)
          visit(x, axis, lengths[lengths.size() - x.ndim() + axis]);
      }
    };
    each_axis([](const Array& x, int axis, std::optional<Array>& length) {
      length = length ? length : lengths_of(x)[axis];
    });
    each_axis([&](const Array& x, int axis, const std::optional<Array>& length) {
      if (!length || shape_of(x)[axis] == 1 || length_of(x, axis) == Affine(*length)) return;
      const Array own = checked_zero(
          length_of(x, axis).array() == *length, Kind::lengths_differ,
          "axes whose lengths are known only at run time turned out to differ in length");
      zero = zero ? *zero + own : own;
    });
  }

  Lengths lengths;
  std::optional<Array> zero;  ///< which checks those that are not known to agree
};

[[noreturn]] void refuse(const char* what) {
  throw TraceError(
      fmt::format("an axis whose length is known only at run time cannot be {}", what));
}

Lengths viewed(const ir::Node& view, const Array& x) {
  Lengths lengths(view.rank());
  for (int source = 0; source < x.ndim(); ++source) {
    if (!lengths_of(x)[source]) continue;
    int readers = 0;
    for (int axis = 0; axis < view.rank(); ++axis) {
      if (view.view_source(axis) != source) continue;
      readers += view.view_step(axis) == 1 && view.shape[axis] == shape_of(x)[source] ? 1 : 2;
      lengths[axis] = lengths_of(x)[source];
    }
    if (readers != 1) refuse("rearranged in this way");
  }
  return lengths;
}

/// Only axes of extent 1 may come or go.
Lengths reshaped(const Shape& shape, const Array& x) {
  Lengths lengths(shape.size());
  int source = 0;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 1) continue;
    while (shape_of(x)[source] == 1) ++source;
    if (shape_of(x)[source] != shape[axis]) refuse("reshaped");
    lengths[axis] = lengths_of(x)[source++];
  }
  return lengths;
}

Array reduced(const ir::Node& form, const Array& x) {
  const auto axes = static_cast<AxisSet>(form.attributes[0]);
  Lengths kept;
  Operand count = 1;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const std::optional<Array> length = lengths_of(x)[axis];
    if (has(axes, axis) && length && ir::finds_position(form.combine) &&
        (axes & (only(axis) - 1)) != 0)
      refuse("flattened");
    if (has(axes, axis))
      count = std::move(count) * (length ? Operand(*length) : Operand(shape_of(x)[axis]));
    if (!has(axes, axis) || form.rank() == x.ndim())
      kept.push_back(has(axes, axis) ? std::nullopt : length);
  }
  if (is_weak(count)) return ragged(primitive::like(form, std::array{padded(x)}), std::move(kept));

  const bool sums = form.combine == Combine::add || form.combine == Combine::mean;
  const Combine combine = sums ? Combine::add : form.combine;
  const Array nothing =
      primitive::number(sums ? 0 : ir::identity_bits(combine, x.dtype()), x.dtype());
  Array result =
      primitive::reduce(combine, filled_along(x, axes, nothing), axes, form.rank() == x.ndim());
  if (form.combine == Combine::mean) result = result / astype(detail::as_array(count), x.dtype());
  if (!sums && combine != Combine::multiply && result.dtype() != bool_)
    result =
        after(result, checked_zero(std::move(count) > 0, Kind::bad_value,
                                   "cannot find the least or greatest along an axis of length 0"));
  return ragged(std::move(result), std::move(kept));
}

Array scattered(const ir::Node& form, Arrays operands) {
  const Shape updates = ir::pinned(form.attributes);
  const Array target = operands[0];
  const auto [lengths, zero] = Broadcast(updates, std::span(operands).subspan(1));
  for (Array& x : operands) x = padded(x);
  std::optional<Array> mask = mask_of(updates, lengths);
  if (zero) mask = (*zero == 0) & *mask;
  if (mask && std::ssize(operands) > 2 + form.rank()) {
    operands.back() = operands.back() & *mask;
  } else if (mask) {
    operands.push_back(*mask);
  }
  return ragged_like(target, primitive::like(form, operands));
}

}  // namespace

void require_fixed(const char* operation, const Array& x) {
  if (is_ragged(x)) {
    fail<TraceError>(
        operation,
        "cannot take an axis whose length is known only at run time. Pass the whole array and its "
        "length, and slice it inside");
  }
}

void require_no_lost_length(const Shape& empty_shape) {
  if (std::ranges::any_of(empty_shape, [](std::int64_t extent) { return extent > 1; }))
    refuse("part of an array that is always empty");
}

Array ragged(Array padded, Lengths lengths) {
  for (int axis = 0; axis < std::ssize(lengths); ++axis) {
    if (const auto known = lengths[axis] ? Affine(*lengths[axis]).constant() : std::nullopt)
      padded = slice_axis(padded, axis, {0, *known}), lengths[axis].reset();
  }
  const auto first = std::ranges::find_if(lengths, &std::optional<Array>::has_value);
  if (first != lengths.end() && is_empty(padded)) require_no_lost_length(shape_of(padded));
  if (first == lengths.end() || is_empty(padded)) return padded;
  Array x =
      Handle::adopt(new Node(Primitive::input, padded.dtype(), shape_of(padded), padded.size()));
  Node& node = Handle::node(x);
  node.place = Handle::node(padded).place;
  node.watchers = Handle::node(**first).watchers;
  node.ragged =
      std::make_unique<detail::Ragged>(detail::Ragged{std::move(padded), std::move(lengths)});
  return x;
}

Array ragged_like(const Array& x, Array padded) { return ragged(std::move(padded), lengths_of(x)); }

Array padded(const Array& x) { return is_ragged(x) ? Handle::node(x).ragged->padded : x; }

Lengths lengths_of(const Array& x) {
  return is_ragged(x) ? Handle::node(x).ragged->lengths : Lengths(x.ndim());
}

Affine length_of(const Array& x, int axis) {
  const std::optional<Array> length = lengths_of(x)[axis];
  return length ? Affine(*length) : Affine(shape_of(x)[axis]);
}

Array filled(const Array& x, Number value) {
  return filled_along(x, ~AxisSet{0}, constant(value, x.dtype()));
}

Array ragged_positions(const Affine& start, const Affine& length, std::int64_t step,
                       std::int64_t extent, std::int64_t whole, int trailing) {
  const auto ramp = [&] {
    const Array steps = primitive::iota(extent, start.constant().value_or(0), step, trailing);
    return start.constant()
               ? steps
               : primitive::elementwise(Op::add, int64, shape_of(steps), start.array(), steps);
  };
  if (length.constant()) return ramp();
  Lengths lengths(1 + trailing);
  lengths[0] = length.array();
  if (start.constant() == 0 && step == 1 && extent <= whole)
    return ragged(ramp(), std::move(lengths));
  const Arrays operands{prefix(extent, *lengths[0], trailing), ramp(), Affine(0).array()};
  const Shape& shape = shape_of(operands[0]);
  return ragged(primitive::like({Primitive::elementwise,
                                 int64,
                                 {shape.begin(), shape.end()},
                                 {},
                                 {pads_positions},
                                 Op::select},
                                operands),
                std::move(lengths));
}

std::optional<Array> mask_of_positions(const Array& positions) {
  Node& node = Handle::node(positions);
  const engine::GraphLock lock(node.locks);
  const bool pads = node.kind == Primitive::elementwise && !node.attributes.empty() &&
                    node.attributes[0] == pads_positions;
  return pads ? std::optional(Handle::to(*node.operands[0])) : std::nullopt;
}

void match_extents(Array& a, Array& b) {
  for (int back = 1; back <= std::min(a.ndim(), b.ndim()); ++back) {
    const std::int64_t extent = std::min(shape_of(a)[-back], shape_of(b)[-back]);
    for (Array* x : {&a, &b}) {
      const int axis = x->ndim() - back;
      if (extent > 1 && lengths_of(*x)[axis])
        *x = ragged_like(*x, slice_axis(padded(*x), axis, {0, extent}));
    }
  }
}

Array with_extents_of(Array values, const Shape& shape, const Arrays& positions) {
  const Lengths wanted = Broadcast(shape, positions).lengths;
  for (int back = 1; back <= std::min<int>(values.ndim(), std::ssize(shape)); ++back) {
    const int axis = values.ndim() - back;
    const std::int64_t own = shape_of(values)[axis], extent = shape[-back];
    const Lengths lengths = lengths_of(values);
    if (own == extent || own == 1 || extent == 0 ||
        (!lengths[axis] && (own > extent || !wanted[shape.size() - back])))
      continue;
    if (extent == 1) refuse("assigned to one element");
    const Array resized =
        own == 0 ? constant(0, values.dtype(), with_extent(shape_of(values), axis, extent))
                 : primitive::cycle(padded(values), axis, 0, extent);
    if (lengths[axis]) {
      values = ragged(resized, lengths);
    } else {
      const Array& length = *wanted[shape.size() - back];
      Lengths cut = lengths;
      cut[axis] = length;
      values = ragged(
          after(resized, checked_zero(length == own, Kind::lengths_differ,
                                      "values turned out not to have the length of their slice")),
          std::move(cut));
    }
  }
  return values;
}

Array checked_zero(const Array& condition, Kind kind, const char* message) {
  const Array holds = condition.ndim() == 0 ? condition
                                            : primitive::reduce(Combine::min, condition,
                                                                only(condition.ndim()) - 1, false);
  return primitive::check(astype(!holds, int64), 0, 1,
                          {.operation = message, .axis = 0, .extent = 0, .kind = kind});
}

Array with_lengths_kept(const Node& node) {
  const ir::Node form = form_of(node);
  Arrays operands, plain;
  for (Node* operand : node.operands)
    plain.push_back(padded(operands.emplace_back(Handle::to(*operand))));
  const auto pointwise = [&](std::size_t first) {
    if (first > 0 && is_ragged(operands[0])) refuse("searched or indexed in this way");
    auto [lengths, zero] = Broadcast(node.shape, std::span(operands).subspan(first));
    // A length that has been checked against a fixed one is that one.
    for (const Array& x : std::span(operands).subspan(first)) {
      for (int axis = 0; axis < x.ndim(); ++axis) {
        if (shape_of(x)[axis] > 1 && !lengths_of(x)[axis])
          lengths[lengths.size() - x.ndim() + axis].reset();
      }
    }
    return ragged(after(primitive::like(form, plain), zero), lengths);
  };
  switch (node.kind) {
    case Primitive::elementwise:
    case Primitive::pair:
    case Primitive::part:
    case Primitive::hash:
    case Primitive::copy:
    case Primitive::scan: return pointwise(0);
    case Primitive::gather:
    case Primitive::search: return pointwise(1);
    case Primitive::view: return ragged(primitive::like(form, plain), viewed(form, operands[0]));
    case Primitive::reshape:
      return ragged(primitive::like(form, plain), reshaped(node.shape, operands[0]));
    case Primitive::reduce: return reduced(form, operands[0]);
    case Primitive::scatter: return scattered(form, std::move(operands));
    default: refuse("used in this way");
  }
}

}  // namespace weft::ops
