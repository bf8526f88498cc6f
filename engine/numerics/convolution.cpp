// Convolutions, as sums over sliding windows.
#include <array>

#include <weft/elementwise.hpp>
#include <weft/products.hpp>
#include <weft/reductions.hpp>

#include "engine/graph/fail.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/views.hpp"

namespace weft {

using namespace ops;

namespace {

/// The sums of `a[k + j] * taps[j]` where all the taps lie on `a`.
Array slide(const Array& a, const Array& taps) {
  // With the windows as columns, a vector of results takes one tap at a time.
  return matmul(taps, sliding_window_view(a, a.size() - taps.size() + 1));
}

/// The same where `count` shifts hang over one end of `a`, and what hangs over counts for nothing,
/// though a tap be infinite.
Array overhang(const Array& a, const Array& taps, std::int64_t first, std::int64_t count) {
  const Array places = primitive::iota(taps.size(), first, 1, 1) + primitive::iota(count);
  const Array terms =
      primitive::gather(a, std::array{clip(places, 0, a.size() - 1)}, shape_of(places));
  return sum(where((places >= 0) & (places < a.size()), terms * with_trailing(taps, 1), false), 0,
             KeepDims::no, a.dtype());
}

/// `a` is not the shorter. With `is_late`, a middle that is not exact lies one further on.
Array correlated(const Array& given, const Array& weights, Overlap mode, bool is_late) {
  const DType dtype = promote(given.dtype(), weights.dtype()), working = working_dtype(dtype);
  const Array a = astype(astype(given, dtype), working),
              taps = astype(astype(weights, dtype), working);
  const std::int64_t spare = mode == Overlap::valid ? 0 : taps.size() - 1;
  const std::int64_t before = mode == Overlap::same ? (spare + (is_late ? 0 : 1)) / 2 : spare,
                     after = mode == Overlap::same ? spare - before : spare;
  const Array middle = slide(a, taps);
  return astype(concatenate({overhang(a, taps, -before, before), middle,
                             overhang(a, taps, middle.size(), after)}),
                dtype);
}

void require_vectors(const char* name, const Array& a, const Array& v) {
  if (a.ndim() > 1 || v.ndim() > 1)
    fail<ShapeError>(name, "needs vectors, not shapes {} and {}; see conv", a.shape(), v.shape());
  if (a.size() == 0 || v.size() == 0) fail<ValueError>(name, "cannot take an empty vector");
}

auto for_axis(const char* what, const auto& list, int axis, int count) {
  if (list.size() != 1 && std::ssize(list) != count)
    fail<ValueError>("conv", "{} has {} entries, for {} spatial axes", what, list.size(), count);
  return list[list.size() == 1 ? 0 : axis];
}

}  // namespace

Array convolve(const Array& a, const Array& v, Overlap mode) {
  require_vectors("convolve", a, v);
  const bool swaps = v.size() > a.size();
  return correlated(flatten(swaps ? v : a), flip(flatten(swaps ? a : v)), mode, false);
}

Array correlate(const Array& a, const Array& v, Overlap mode) {
  require_vectors("correlate", a, v);
  if (v.size() <= a.size()) return correlated(flatten(a), conj(flatten(v)), mode, false);
  return correlated(flip(conj(v)), flip(flatten(a)), mode, true);
}

Array conv(const Array& x, const Array& weights, const ConvOptions& options) {
  const int spatial = x.ndim() - 2;
  const std::int64_t groups = options.groups;
  if (groups < 1) fail<ValueError>("conv", "needs at least one group, not {}", groups);
  if (spatial < 1 || weights.ndim() != x.ndim() || x.shape(1) % groups != 0 ||
      x.shape(1) / groups != weights.shape(1) || weights.shape(0) % groups != 0)
    fail<ShapeError>("conv", "an input of shape {} does not match weights of shape {} in {} groups",
                     x.shape(), weights.shape(), groups);
  std::vector<std::pair<std::int64_t, std::int64_t>> widths(2);
  for (int k = 0; k < spatial; ++k) {
    const auto [before, after] =
        widths.emplace_back(for_axis("padding", options.padding, k, spatial));
    checked_count("conv", "padding", std::min(before, after));
  }
  const Array padded = pad(x, widths);
  const Array source = padded.size() == x.size() ? x : primitive::copy(padded);

  View windows(source);
  windows.keep(0), windows.keep(1);
  Shape shape{x.shape(0), weights.shape(0)};
  std::vector<Range> places;
  for (int k = 0; k < spatial; ++k) {
    const std::int64_t stride = for_axis("stride", options.stride, k, spatial),
                       dilation = for_axis("dilation", options.dilation, k, spatial);
    const std::int64_t taps = weights.shape(2 + k), extent = source.shape(2 + k);
    if (stride < 1 || dilation < 1)
      fail<ValueError>("conv", "the stride {} and the dilation {} have to be 1 or more", stride,
                       dilation);
    if (taps < 1 || extent < 1 || taps - 1 > (extent - 1) / dilation)
      fail<ShapeError>("conv", "weights of shape {} do not fit into the padded shape {}",
                       weights.shape(), source.shape());
    windows.keep(2 + k, {0, taps, std::min(dilation, extent)});
    shape.push_back(places
                        .emplace_back(Range{0, (extent - 1 - (taps - 1) * dilation) / stride + 1,
                                            std::min(stride, extent)})
                        .count);
  }
  for (int k = 0; k < spatial; ++k) windows.keep(2 + k, places[k]);
  const std::int64_t terms = ir::product(std::span(shape_of(weights)).subspan(1)),
                     points = ir::product(std::span(shape).subspan(2));
  return reshape(matmul(reshape(weights, {groups, weights.shape(0) / groups, terms}),
                        reshape(windows.build(), {x.shape(0), groups, terms, points})),
                 shape);
}

}  // namespace weft
