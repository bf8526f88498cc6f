// Reductions, scans and sorting. 16-bit floats accumulate in float32 and are rounded once.
#pragma once

#include <cstdint>
#include <optional>

#include <weft/array.hpp>

namespace weft {

// ---- Reductions

/// The sum, in `dtype`. By default bools and small integers widen to 64 bits.
[[nodiscard]] WEFT_API Array sum(const Array& x, const Axes& axes = {}, KeepDims keep = {},
                                 std::optional<DType> dtype = {});
/// The product, in a dtype chosen as for `sum`.
[[nodiscard]] WEFT_API Array prod(const Array& x, const Axes& axes = {}, KeepDims keep = {},
                                  std::optional<DType> dtype = {});
/// The average. Integers give float64.
[[nodiscard]] WEFT_API Array mean(const Array& x, const Axes& axes = {}, KeepDims keep = {});
/// The variance: squared deviations from the mean, summed and divided by `count - ddof`.
[[nodiscard]] WEFT_API Array var(const Array& x, const Axes& axes = {}, KeepDims keep = {},
                                 detail::Int ddof = 0);
/// The square root of `var`.
[[nodiscard]] WEFT_API Array std(const Array& x, const Axes& axes = {}, KeepDims keep = {},
                                 detail::Int ddof = 0);
/// The Euclidean norm.
[[nodiscard]] WEFT_API Array norm(const Array& x, const Axes& axes = {}, KeepDims keep = {});
/// `log(sum(exp(x)))`, with no overflow on the way.
[[nodiscard]] WEFT_API Array logsumexp(const Array& x, const Axes& axes = {}, KeepDims keep = {});
/// Whether some element is non-zero.
[[nodiscard]] WEFT_API Array any(const Array& x, const Axes& axes = {}, KeepDims keep = {});
/// Whether every element is non-zero.
[[nodiscard]] WEFT_API Array all(const Array& x, const Axes& axes = {}, KeepDims keep = {});
/// How many elements are non-zero, as int64.
[[nodiscard]] WEFT_API Array count_nonzero(const Array& x, const Axes& axes = {});
/// The least element, or NaN if there is one. An axis of extent 0 is a ValueError.
[[nodiscard]] WEFT_API Array min(const Array& x, const Axes& axes = {}, KeepDims keep = {});
/// The greatest element, or NaN if there is one. An axis of extent 0 is a ValueError.
[[nodiscard]] WEFT_API Array max(const Array& x, const Axes& axes = {}, KeepDims keep = {});

/// `max(x, 0)` reads as `maximum(x, 0)`. Write that, or `max(x, {0})` for an axis.
template <Scalar T>
Array max(const Array& x, T axis, KeepDims keep = {}) = delete;
template <Scalar T>
Array min(const Array& x, T axis, KeepDims keep = {}) = delete;

/// The first position of the least element, or of a NaN, as int64.
[[nodiscard]] WEFT_API Array argmin(const Array& x, Axis axis = {}, KeepDims keep = {});
/// The first position of the greatest element, or of a NaN, as int64.
[[nodiscard]] WEFT_API Array argmax(const Array& x, Axis axis = {}, KeepDims keep = {});
/// `exp(x)`, scaled so that it sums to 1 along `axis`, with no overflow on the way.
[[nodiscard]] WEFT_API Array softmax(const Array& x, detail::Int axis = -1);

// ---- Scans. With no axis they run over the flattened array.

/// The running sum, in `dtype`. By default bools and small integers widen to 64 bits.
[[nodiscard]] WEFT_API Array cumsum(const Array& x, Axis axis = {},
                                    std::optional<DType> dtype = {});
/// The running product, in a dtype chosen as for `cumsum`.
[[nodiscard]] WEFT_API Array cumprod(const Array& x, Axis axis = {},
                                     std::optional<DType> dtype = {});
/// `cumsum`, which may start with the sum of nothing, as the offsets of ragged rows do.
[[nodiscard]] WEFT_API Array cumulative_sum(const Array& x, Axis axis = {},
                                            std::optional<DType> dtype = {},
                                            bool include_initial = false);
/// `cumprod`, which may start with a 1.
[[nodiscard]] WEFT_API Array cumulative_prod(const Array& x, Axis axis = {},
                                             std::optional<DType> dtype = {},
                                             bool include_initial = false);
/// The running minimum. A NaN stays.
[[nodiscard]] WEFT_API Array cummin(const Array& x, Axis axis = {});
/// The running maximum. A NaN stays.
[[nodiscard]] WEFT_API Array cummax(const Array& x, Axis axis = {});
/// Each element less the one before it, `n` times over. Bools give whether the two differ.
[[nodiscard]] WEFT_API Array diff(const Array& x, detail::Int n = 1, detail::Int axis = -1);

// ---- Sorting, which is stable and puts NaN last

/// In descending order NaN comes first, and equal elements still keep their order.
enum class SortOrder : bool { ascending, descending };

/// The elements in order along `axis`.
[[nodiscard]] WEFT_API Array sort(const Array& x, detail::Int axis = -1, SortOrder order = {});
/// The int64 positions that would sort `axis`.
[[nodiscard]] WEFT_API Array argsort(const Array& x, detail::Int axis = -1, SortOrder order = {});
/// The positions that sort by the last key, then by the one before it, and so on.
[[nodiscard]] WEFT_API Array lexsort(const Arrays& keys, detail::Int axis = -1);
/// The distinct elements, sorted, with at most one NaN. Waits for their number.
[[nodiscard]] WEFT_API Array unique(const Array& x);

/// Whether a value goes before or after the elements that equal it.
enum class Side : std::uint8_t { left, right };

/// The int64 positions at which `values` would go into the one-dimensional array `sorted`.
[[nodiscard]] WEFT_API Array searchsorted(const Array& sorted, Operand values,
                                          Side side = Side::left);

}  // namespace weft
