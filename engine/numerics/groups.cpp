// Reductions over segments, and the distinct values of an array.
#include <array>

#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/reductions.hpp>
#include <weft/statistics.hpp>

#include "engine/graph/fail.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/subscript.hpp"
#include "engine/operands/views.hpp"

namespace weft {

using namespace ops;
using ir::Combine;

namespace {

class Segments {
 public:
  Segments(const char* name, const Array& x, detail::Indices ids, Length given) {
    require_integers(name, "ids", ids.array);
    if (x.ndim() == 0 || ids.array.shape() != Shape{x.shape(0)})
      fail<ShapeError>(name, "ids of shape {} do not match the rows of shape {}", ids.array.shape(),
                       x.shape());
    count_ =
        given ? checked_count(name, "the number of segments", *given)
        : x.shape(0) == 0
            ? 0
            : checked_size(name, std::max<std::int64_t>(
                                     max(saturate_to_int64(ids.array)).item<std::int64_t>(), 0)) +
                  1;
    checked_size(name, with_extent(x.shape(), 0, count_));
    ids_ = primitive::check(ids.array, 0, count_, Caller{name, ids.site}.on_axis(0, count_));
  }

  Array join(Combine combine, const Array& x) const {
    const Shape shape = with_extent(x.shape(), 0, count_);
    const Array start = primitive::number(
        combine == Combine::add ? 0 : ir::identity_bits(combine, x.dtype()), x.dtype(), shape);
    return primitive::scatter(combine, start,
                              positions_along(x.shape(), 0, with_trailing(ids_, x.ndim() - 1)), x,
                              x.shape());
  }

 private:
  std::int64_t count_;
  Array ids_;
};

Array extreme(const char* name, Combine combine, const Array& x, detail::Indices ids,
              Length segments) {
  require_real(name, x.dtype());
  return Segments(name, x, ids, segments).join(combine, x);
}

/// The runs of equal values in a sorted vector.
struct Runs {
  explicit Runs(const Array& sorted)
      : is_first(concatenate({constant(true, bool_, std::min<std::int64_t>(sorted.size(), 1)),
                              sorted[slice(1, {})] != sorted[slice(0, -1)]})),
        selection(primitive::pack(is_first)) {}

  Array firsts(const Array& x) const { return primitive::compact(x, selection); }
  Array counts() const {
    return diff(concatenate(
        {firsts(primitive::iota(is_first.size())), constant(is_first.size(), int64, 1)}));
  }

  Array is_first;
  primitive::Selection selection;
};

}  // namespace

Array segment_sum(const Array& x, detail::Indices ids, Length segments) {
  const DType dtype = is_inexact(x.dtype()) ? x.dtype() : is_unsigned(x.dtype()) ? uint64 : int64;
  return astype(
      Segments("segment_sum", x, ids, segments).join(Combine::add, astype(x, working_dtype(dtype))),
      dtype);
}

Array segment_max(const Array& x, detail::Indices ids, Length segments) {
  return extreme("segment_max", Combine::max, x, ids, segments);
}

Array segment_min(const Array& x, detail::Indices ids, Length segments) {
  return extreme("segment_min", Combine::min, x, ids, segments);
}

Array segment_mean(const Array& x, detail::Indices ids, Length segments) {
  const Segments groups("segment_mean", x, ids, segments);
  const DType dtype = is_inexact(x.dtype()) ? x.dtype() : float64, working = working_dtype(dtype);
  const Array counts = maximum(groups.join(Combine::add, constant(1, int64, x.shape(0))), 1);
  return astype(groups.join(Combine::add, astype(x, working)) /
                    with_trailing(astype(counts, real_dtype(working)), x.ndim() - 1),
                dtype);
}

Unique unique_all(const Array& x) {
  const Array flat = flatten(x);
  const Array order = (is_complex(x.dtype()) ? lexsort({imag(flat), real(flat)}) : argsort(flat))
                          .eval(),
              sorted = gather_along(flat, 0, order).eval();
  const Runs runs(sorted);
  const Array inverse = primitive::scatter(Combine::assign, constant(0, int64, x.size()),
                                           std::array{order}, cumsum(runs.is_first) - 1, x.size());
  return {runs.firsts(sorted), runs.firsts(order), reshape(inverse, x.shape()), runs.counts()};
}

std::pair<Array, Array> unique_counts(const Array& x) {
  if (is_complex(x.dtype())) {
    const Unique all = unique_all(x);
    return {all.values, all.counts};
  }
  const Array sorted = sort(flatten(x)).eval();
  const Runs runs(sorted);
  return {runs.firsts(sorted), runs.counts()};
}

std::pair<Array, Array> unique_inverse(const Array& x) {
  Unique all = unique_all(x);
  return {std::move(all.values), std::move(all.inverse_indices)};
}

Array isin(const Array& x, const Array& values) {
  if (values.size() == 0) return constant_beside(x, false, bool_, x.shape());
  const DType dtype = promote(x.dtype(), values.dtype());
  if (is_complex(dtype)) {
    const Array places = unique_all(concatenate({flatten(x), flatten(values)})).inverse_indices;
    return reshape(isin(places[slice(0, x.size())], places[slice(x.size(), {})]), x.shape());
  }
  // No dtype holds both of these, but one that is negative equals none that is unsigned.
  if (dtype == float64 && is_integer(x.dtype()) && is_integer(values.dtype())) {
    const Array found = isin(astype(x, int64), astype(values, int64));
    return found & (astype(x, int64) >= 0);
  }
  const Array table = sort(astype(flatten(values), dtype)), needles = astype(x, dtype);
  return primitive::gather(table,
                           std::array{minimum(searchsorted(table, needles), table.size() - 1)},
                           x.shape()) == needles;
}

}  // namespace weft
