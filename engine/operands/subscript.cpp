#include "engine/operands/subscript.hpp"

#include <algorithm>
#include <vector>

#include <weft/elementwise.hpp>
#include <weft/indexing.hpp>
#include <weft/layout.hpp>

#include "engine/graph/fail.hpp"
#include "engine/graph/watcher.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/run_time_slice.hpp"
#include "engine/operands/views.hpp"

namespace weft::ops {
namespace {

using detail::Access;

/// An axis of the result that comes from a slice, or with no source, from `newaxis`.
struct Sliced {
  int source;
  RunTimeRange range;
};

/// An axis of the array that is picked from by integers: NumPy's advanced indexing.
struct Picked {
  int source;
  Array indices;
  bool in_range;
};

/// A subscript, axis by axis. All that is picked broadcasts to one block of the result's axes.
struct Parsed {
  std::vector<Sliced> sliced;
  std::vector<Picked> picked;
  Shape block;
  std::optional<std::size_t> block_place;  ///< how many sliced axes come before the block
};

const Array* mask_in(const Index& index) {
  const Array* array = Access::entry<Array>(index);
  return array != nullptr && array->dtype() == bool_ ? array : nullptr;
}

bool picks(const Index& index) {
  return Access::entry<Number>(index) != nullptr || Access::entry<Array>(index) != nullptr;
}

bool takes_whole_axes(const Index& index) {
  const Slice* slice = Access::entry<Slice>(index);
  if (slice == nullptr) return Access::entry<Ellipsis>(index) != nullptr;
  return !slice->start && !slice->stop && slice->step.value == 1;
}

int axes_taken(const Index& index) {
  if (const Array* mask = mask_in(index)) return mask->ndim();
  if (const Number* number = Access::entry<Number>(index)) return number->dtype == bool_ ? 0 : 1;
  return picks(index) || Access::entry<Slice>(index) != nullptr ||
                 Access::array_slice(index) != nullptr
             ? 1
             : 0;
}

/// How many axes the ellipsis stands for, or are left over at the end if there is none.
int axes_left(const char* operation, const Array& x, std::span<const Index> indices) {
  std::int64_t taken = 0;
  int ellipses = 0;
  for (const Index& index : indices) {
    taken += axes_taken(index);
    if (Access::entry<Ellipsis>(index) != nullptr && ++ellipses > 1) {
      fail<IndexError>(operation, "a subscript can have only one ellipsis");
    }
  }
  const auto rank = std::ssize(shape_of(x));
  if (taken > rank) {
    fail<IndexError>(operation, "too many indices: {} for shape {}", taken, shape_of(x));
  }
  return static_cast<int>(rank - taken);
}

class Parser {
 public:
  Parser(const Caller& caller, const Array& x, Bounds bounds)
      : caller_(caller), x_(x), bounds_(bounds) {}

  Parsed parse(std::span<const Index> indices) && {
    const int left = axes_left(caller_.operation, x_, indices);
    bool after_pick = false;
    for (const Index& index : indices) {
      if (picks(index) && !after_pick) {
        // The block stands where its indices do, or first if anything parts them.
        parsed_.block_place = parsed_.block_place ? 0 : parsed_.sliced.size();
      }
      after_pick = picks(index);
      add(index, left);
    }
    add_whole(x_.ndim() - axis_);
    return std::move(parsed_);
  }

 private:
  void add(const Index& index, int ellipsis_axes) {
    if (const Slice* slice = Access::entry<Slice>(index)) {
      add_slice({*slice, {}, {}});
    } else if (const ArraySlice* range = Access::array_slice(index)) {
      add_slice(*range);
    } else if (const Number* number = Access::entry<Number>(index)) {
      add_number(*number);
    } else if (const Array* weak = Access::entry<Array>(index); weak != nullptr && is_weak(*weak)) {
      add_weak(*weak);
    } else if (const Array* mask = mask_in(index)) {
      add_mask(*mask);
    } else if (const Array* array = Access::entry<Array>(index)) {
      require_integers(caller_.operation, "indices", *array);
      add_array(*array);
    } else if (Access::entry<NewAxis>(index) != nullptr) {
      parsed_.sliced.push_back({-1, {0, 1, 1, 1}});
    } else {
      add_whole(ellipsis_axes);
    }
  }

  bool is_at_ragged_axis() const { return is_ragged(x_) && lengths_of(x_)[axis_].has_value(); }

  void add_slice(const ArraySlice& slice) {
    if (slice.start || slice.stop || is_at_ragged_axis()) {
      parsed_.sliced.push_back({axis_, resolve(caller_.operation, slice, x_, axis_)});
    } else {
      const auto [start, count, step] = resolve(caller_.operation, slice.known, x_.shape(axis_));
      parsed_.sliced.push_back({axis_, {start, count, step, count}});
    }
    ++axis_;
  }

  void add_array(const Array& indices) {
    if (const std::optional<Array> position = proven_position(indices, x_, axis_))
      return pick(*position, true);
    if (!is_at_ragged_axis() || bounds_ != Bounds::raise) return pick(indices, false);
    pick(checked_positions(indices, length_of(x_, axis_)), true);
  }

  void add_whole(int count) {
    for (int added = 0; added < count; ++added) add_slice({});
  }

  void add_number(Number number) {
    if (number.dtype == bool_) {
      widen_block(number.bits);
    } else if (is_at_ragged_axis()) {
      add_array(constant(number, number.dtype));
    } else if (bounds_ == Bounds::raise) {
      const std::int64_t n = x_.shape(axis_);
      pick(constant(check_now(number, n, n, caller_.on_axis(axis_, n)), int64), true);
    } else {
      pick(constant(number, number.dtype), false);
    }
  }

  void add_weak(const Array& number) {
    if (number.dtype() == bool_) return add_number(pin(number));
    require_integers(caller_.operation, "indices", number);
    if (bounds_ != Bounds::raise || is_at_ragged_axis())
      return add_array(converted(number, number.dtype()));
    const std::int64_t n = x_.shape(axis_);
    const auto is_inside = [n](Number k) {
      return k.dtype == int64 && k.as<std::int64_t>() >= -n && k.as<std::int64_t>() < n;
    };
    if (!holds(number, is_inside)) check_now(peek(number), n, n, caller_.on_axis(axis_, n));
    pick(converted(number % n, int64), true);
  }

  void add_mask(const Array& mask) {
    if (mask.ndim() == 0) return add_number(mask.item<bool>());
    for (int own = 0; own < mask.ndim(); ++own) {
      if (length_of(mask, own) == length_of(x_, axis_ + own)) continue;
      // NumPy lets an empty mask stand for an axis of any extent.
      if (mask.shape(own) != x_.shape(axis_ + own) && mask.shape(own) != 0) {
        fail<IndexError>(caller_.operation, "a mask of length {} does not match axis {} of size {}",
                         mask.shape(own), axis_ + own, x_.shape(axis_ + own));
      }
    }
    for (Array& positions : nonzero(mask)) pick(std::move(positions), true);
  }

  /// Gives run-time lengths the extents of the indices that they have to match.
  void match_picked(Array& indices) {
    const auto varies = [](const Picked& earlier) { return is_ragged(earlier.indices); };
    if (ir::product(parsed_.block) == 0 ||
        !(is_ragged(indices) || std::ranges::any_of(parsed_.picked, varies)))
      return;
    for (Picked& earlier : parsed_.picked) match_extents(earlier.indices, indices);
    parsed_.block = {};
    for (Picked& earlier : parsed_.picked) {
      match_extents(earlier.indices, indices);
      widen_block(shape_of(earlier.indices));
    }
  }

  void pick(Array indices, bool in_range) {
    match_picked(indices);
    widen_block(shape_of(indices));
    parsed_.picked.push_back({axis_++, std::move(indices), in_range});
  }

  void widen_block(const Shape& shape) {
    parsed_.block = broadcast_shapes(caller_.operation, parsed_.block, shape);
  }

  const Caller& caller_;
  const Array& x_;
  Bounds bounds_;
  Parsed parsed_;
  int axis_ = 0;
};

/// Positions in range for any indices. Under `drop`, `valid` is narrowed to those that were.
Array bounded(const Array& indices, Bounds bounds, const primitive::CheckSite& site,
              std::optional<Array>& valid) {
  const std::int64_t n = site.extent;
  // An empty axis has nothing to clip or wrap to.
  if (bounds == Bounds::raise || (n == 0 && bounds != Bounds::drop)) {
    return primitive::check(indices, n, n, site);
  }
  if (bounds == Bounds::wrap) {
    return astype(astype(indices, indices.dtype() == uint64 ? uint64 : int64) % n, int64);
  }
  const Array wide = saturate_to_int64(indices);
  Array clipped = clip(wide, 0, n - 1);
  if (bounds == Bounds::drop) valid = valid ? *valid & (clipped == wide) : clipped == wide;
  return clipped;
}

}  // namespace

bool is_basic(const Array& x, std::span<const Index> indices, Bounds bounds) {
  return !is_ragged(x) && std::ranges::all_of(indices, [&](const Index& index) {
    const Number* number = Access::entry<Number>(index);
    return number != nullptr ? number->dtype != bool_ && bounds == Bounds::raise
                             : !picks(index) && Access::array_slice(index) == nullptr;
  });
}

[[gnu::flatten]] View view_of(const Caller& caller, const Array& x,
                              std::span<const Index> indices) {
  const int left = axes_left(caller.operation, x, indices);
  const std::span<const std::int64_t> extents = shape_of(x);
  View view(x);
  int axis = 0;
  for (const Index& index : indices) {
    if (const Number* number = Access::entry<Number>(index)) {
      const std::int64_t n = extents[axis];
      view.fix(axis, check_now(*number, n, n, caller.on_axis(axis, n))), ++axis;
    } else if (const Slice* slice = Access::entry<Slice>(index)) {
      view.keep(axis, resolve(caller.operation, *slice, extents[axis])), ++axis;
    } else if (Access::entry<NewAxis>(index) != nullptr) {
      view.repeat(1);
    } else {
      for (int k = 0; k < left; ++k) view.keep(axis++);
    }
  }
  while (axis < std::ssize(extents)) view.keep(axis++);
  return view;
}

Elements locate(const Caller& caller, const Array& x, std::span<const Index> indices,
                Bounds bounds) {
  const Parsed parsed = Parser(caller, x, bounds).parse(indices);
  const std::size_t before = parsed.block_place.value_or(0);
  const std::size_t after = parsed.sliced.size() - before;
  const std::int64_t block_size = checked_size(caller.operation, parsed.block);

  Elements elements;
  elements.positions.resize(x.ndim());
  elements.distinct = block_size <= 1;
  const std::size_t rank = parsed.sliced.size() + parsed.block.size();
  const auto add_sliced = [&](const Sliced& axis) {
    const auto& [start, count, step, extent] = axis.range;
    elements.shape.push_back(extent);
    if (axis.source < 0) return;
    const auto trailing = static_cast<int>(rank - elements.shape.size());
    elements.positions[axis.source] =
        ragged_positions(start, count, step, extent, shape_of(x)[axis.source], trailing);
  };
  std::ranges::for_each(std::span(parsed.sliced).first(before), add_sliced);
  for (const std::int64_t extent : parsed.block) elements.shape.push_back(extent);
  std::ranges::for_each(std::span(parsed.sliced).last(after), add_sliced);
  checked_size(caller.operation, elements.shape);

  std::optional<Array> valid;
  for (const auto& [source, given, in_range] : parsed.picked) {
    Array positions = given;
    if (block_size == 0) {
      positions = constant(0, int64);  // as in NumPy, an index that nothing uses is not checked
    } else if (!in_range) {
      positions = bounded(given, bounds, caller.on_axis(source, x.shape(source)), valid);
    }
    elements.positions[source] = with_trailing(positions, static_cast<int>(after));
  }
  if (valid) elements.valid = with_trailing(*valid, static_cast<int>(after));
  return elements;
}

namespace {

[[gnu::noinline]] Array read_picked(const Caller& caller, const Array& x,
                                    std::span<const Index> indices, Bounds bounds) {
  if (const Array* mask = indices.size() == 1 ? mask_in(indices.front()) : nullptr;
      mask != nullptr && shape_of(*mask) == shape_of(x) &&
      !transforms::is_traced(detail::Handle::node(*mask))) {
    return primitive::compact(flatten(x), primitive::pack(flatten(*mask)));
  }
  const Elements elements = locate(caller, x, indices, bounds);
  if (is_empty(x) && std::ranges::any_of(elements.positions, is_ragged))
    require_no_lost_length(elements.shape);
  if (is_empty(x)) return constant_beside(x, 0, x.dtype(), elements.shape);
  if (x.ndim() == 0) return broadcast_to(x, elements.shape);
  const Array values = primitive::gather(padded(x), elements.positions, elements.shape);
  return elements.valid ? where(*elements.valid, values, false) : values;
}

}  // namespace

Array read(const Caller& caller, const Array& x, std::span<const Index> indices, Bounds bounds) {
  if (Position position; names_element(x, indices, bounds, position))
    return primitive::element(x, position);
  if (is_basic(x, indices, bounds)) return view_of(caller, x, indices).build();
  return read_picked(caller, x, indices, bounds);
}

std::optional<LoneMask> lone_mask(const char* operation, const Array& x,
                                  std::span<const Index> indices) {
  const auto found = std::ranges::find_if_not(indices, takes_whole_axes);
  const Array* mask = found != indices.end() ? mask_in(*found) : nullptr;
  if (mask == nullptr || !std::all_of(found + 1, indices.end(), takes_whole_axes)) return {};

  const int left = axes_left(operation, x, indices);
  std::span<const std::int64_t> extents = shape_of(x);
  for (const Index& index : std::span(indices.begin(), found)) {
    extents = extents.subspan(Access::entry<Ellipsis>(index) != nullptr ? left : 1);
  }
  if (!std::ranges::equal(shape_of(*mask), extents.first(mask->ndim()))) return {};
  const Shape behind = extents.subspan(mask->ndim());
  return LoneMask{with_trailing(*mask, static_cast<int>(behind.size())), behind};
}

void require_integers(const char* operation, const char* what, const Array& indices) {
  if (!is_integer(indices.dtype())) {
    fail<DTypeError>(operation, "{} must be integers, not {}; convert them with astype", what,
                     indices.dtype());
  }
}

std::int64_t check_now(Number index, std::int64_t wrap, std::int64_t limit,
                       const primitive::CheckSite& site) {
  if (index.dtype == uint64) primitive::raise_index_error(index.bits, site);
  const auto given = static_cast<std::int64_t>(index.bits);
  const std::int64_t position = given < 0 ? given + wrap : given;
  if (position < 0 || position >= limit) primitive::raise_index_error(given, site);
  return position;
}

}  // namespace weft::ops
