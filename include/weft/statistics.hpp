// Order statistics, reductions that pass over NaN, histograms, and groups.
#pragma once

#include <weft/array.hpp>

namespace weft {

// ---- Order statistics. NaN counts as the greatest value.

struct TopK {
  Array values, indices;
};
/// The `k` greatest elements along `axis` in descending order, and their int64 positions. Of equal
/// ones the first comes first.
[[nodiscard]] WEFT_API TopK top_k(const Array& x, detail::Int k, detail::Int axis = -1);

/// The elements, with no greater one before position `kth` and no lesser one after it.
[[nodiscard]] WEFT_API Array partition(const Array& x, detail::Int kth, detail::Int axis = -1);
/// The int64 positions that would do that.
[[nodiscard]] WEFT_API Array argpartition(const Array& x, detail::Int kth, detail::Int axis = -1);

/// The middle element, or the mean of the middle two. NaN if there is one.
[[nodiscard]] WEFT_API Array median(const Array& x, const Axes& axes = {}, KeepDims keep = {});

/// What a quantile is that falls between two elements.
enum class Quantile : std::uint8_t { linear, lower, higher, nearest, midpoint };

/// The values below which the fractions `q` of the elements lie, with the axes of `q` first. One
/// outside [0, 1] is a ValueError, which for an array comes at evaluation.
[[nodiscard]] WEFT_API Array quantile(const Array& x, Operand q, const Axes& axes = {},
                                      KeepDims keep = {}, Quantile method = {});
/// The same for `q` in [0, 100].
[[nodiscard]] WEFT_API Array percentile(const Array& x, Operand q, const Axes& axes = {},
                                        KeepDims keep = {}, Quantile method = {});

// ---- As the functions without the prefix, but of the elements that are not NaN. Where there are
// none, a sum is 0, a product 1, a position a ValueError at evaluation, and all else NaN.

[[nodiscard]] WEFT_API Array nansum(const Array& x, const Axes& axes = {}, KeepDims keep = {});
[[nodiscard]] WEFT_API Array nanprod(const Array& x, const Axes& axes = {}, KeepDims keep = {});
[[nodiscard]] WEFT_API Array nanmean(const Array& x, const Axes& axes = {}, KeepDims keep = {});
[[nodiscard]] WEFT_API Array nanvar(const Array& x, const Axes& axes = {}, KeepDims keep = {},
                                    detail::Int ddof = 0);
[[nodiscard]] WEFT_API Array nanstd(const Array& x, const Axes& axes = {}, KeepDims keep = {},
                                    detail::Int ddof = 0);
[[nodiscard]] WEFT_API Array nanmin(const Array& x, const Axes& axes = {}, KeepDims keep = {});
[[nodiscard]] WEFT_API Array nanmax(const Array& x, const Axes& axes = {}, KeepDims keep = {});
[[nodiscard]] WEFT_API Array nanargmin(const Array& x, Axis axis = {}, KeepDims keep = {});
[[nodiscard]] WEFT_API Array nanargmax(const Array& x, Axis axis = {}, KeepDims keep = {});
[[nodiscard]] WEFT_API Array nancumsum(const Array& x, Axis axis = {});
[[nodiscard]] WEFT_API Array nancumprod(const Array& x, Axis axis = {});
[[nodiscard]] WEFT_API Array nanmedian(const Array& x, const Axes& axes = {}, KeepDims keep = {});
[[nodiscard]] WEFT_API Array nanquantile(const Array& x, Operand q, const Axes& axes = {},
                                         KeepDims keep = {}, Quantile method = {});
[[nodiscard]] WEFT_API Array nanpercentile(const Array& x, Operand q, const Axes& axes = {},
                                           KeepDims keep = {}, Quantile method = {});

// ---- Distributions

/// The covariances of the rows of `x`, whose columns are observations, in float64 or complex128.
[[nodiscard]] WEFT_API Array cov(const Array& x, detail::Int ddof = 1);
/// Their correlation coefficients.
[[nodiscard]] WEFT_API Array corrcoef(const Array& x);

struct Histogram {
  Array counts, edges;
};
/// How many elements lie in each of `bins` equal parts of `range`, as int64, or the sum of their
/// weights. The last bin includes its upper edge. The default range is that of the elements.
[[nodiscard]] WEFT_API Histogram histogram(const Array& x, detail::Int bins = 10,
                                           std::optional<std::pair<double, double>> range = {},
                                           const std::optional<Array>& weights = {});
/// The same between these edges, which do not decrease.
[[nodiscard]] WEFT_API Histogram histogram(const Array& x, const Array& edges,
                                           const std::optional<Array>& weights = {});

/// The polygon through the points (`xp`, `fp`) at `x`, in float64 or complex128. `xp` increases.
/// Beyond its ends the result is `left` and `right`, which by default are the ends of `fp`.
[[nodiscard]] WEFT_API Array interp(Operand x, const Array& xp, const Array& fp,
                                    const std::optional<Operand>& left = {},
                                    const std::optional<Operand>& right = {});

// ---- Groups. Row `i` of `x` belongs to segment `ids[i]`, and one outside [0, segments) is an
// IndexError at evaluation. Without `segments`, the call waits for the greatest id.

/// The sum of each segment's rows, in the dtype that `sum` would give.
[[nodiscard]] WEFT_API Array segment_sum(const Array& x, detail::Indices ids, Length segments = {});
/// The greatest. An empty segment gives -inf, or the dtype's least value.
[[nodiscard]] WEFT_API Array segment_max(const Array& x, detail::Indices ids, Length segments = {});
/// The least. An empty segment gives inf, or the dtype's greatest value.
[[nodiscard]] WEFT_API Array segment_min(const Array& x, detail::Indices ids, Length segments = {});
/// The average. An empty segment gives 0.
[[nodiscard]] WEFT_API Array segment_mean(const Array& x, detail::Indices ids,
                                          Length segments = {});

// These wait for the number of distinct values, and count each NaN as one, unlike `unique`.

struct Unique {
  Array values;           ///< sorted; complex ones by their real and then their imaginary parts
  Array indices;          ///< where each first occurs in the flattened array
  Array inverse_indices;  ///< for each element, its place in `values`
  Array counts;
};
[[nodiscard]] WEFT_API Unique unique_all(const Array& x);
/// The values and their counts.
[[nodiscard]] WEFT_API std::pair<Array, Array> unique_counts(const Array& x);
/// The values and the inverse indices.
[[nodiscard]] WEFT_API std::pair<Array, Array> unique_inverse(const Array& x);

/// Whether each element of `x` equals one of `values`.
[[nodiscard]] WEFT_API Array isin(const Array& x, const Array& values);

}  // namespace weft
