// Norms of vectors and of matrices.
#include <bit>
#include <cmath>

#include "engine/linalg/matrices.hpp"

namespace weft::linalg {

using namespace ops;

namespace {

/// As in NumPy, the greatest of nothing is 0.
Array extreme(const Array& x, const Axes& axes, KeepDims keep, bool is_greatest) {
  if (!is_greatest) return min(x, axes, keep);
  return x.size() == 0 ? sum(x, axes, keep) : max(x, axes, keep);
}

Array inexact(const Array& x) { return is_inexact(x.dtype()) ? x : astype(x, float64); }

}  // namespace

Array vector_norm(const Array& given, double order, const Axes& axes, KeepDims keep) {
  if (std::isnan(order)) fail<ValueError>("vector_norm", "the order is NaN");
  checked_axes("vector_norm", axes, given.ndim());
  const Array x = inexact(given);
  const DType dtype = real_dtype(x.dtype());
  if (order == 2) return weft::norm(x, axes, keep);
  if (order == 0) return astype(sum(x != 0, axes, keep), dtype);
  if (order == 1) return sum(abs(x), axes, keep);
  if (std::isinf(order)) return extreme(abs(x), axes, keep, order > 0);
  const Array sizes = astype(abs(x), working_dtype(dtype));
  if (x.size() == 0) return astype(pow(sum(sizes, axes, keep), 1 / order), dtype);
  // The element that counts most becomes 1, so that no power overflows.
  const Array peak = extreme(primitive::stop_gradient(sizes), axes, keepdims, order > 0);
  const Array scale = where((peak > 0) & isfinite(peak), peak, 1);
  const Array total = sum(pow(sizes / scale, order), axes, keep);
  return astype(where(total == 0, order > 0 ? 0 : INFINITY, pow(total, 1 / order)) *
                    reshape(scale, total.shape()),
                dtype);
}

Array matrix_norm(const Array& given, Order order, KeepDims keep) {
  require_matrices("matrix_norm", given);
  if (keep == keepdims) return reshape(matrix_norm(given, order), batched(given, {1, 1}));
  const Array a = inexact(given);
  if (order.name == "nuc") return sum(svdvals(a), -1);
  if (!order.number) {
    if (order.name.empty() || order.name == "fro") return weft::norm(a, {-2, -1});
    fail<ValueError>("matrix_norm", "the order '{}' is neither 'fro' nor 'nuc'", order.name);
  }
  const double size = std::abs(*order.number);
  if (size != 1 && size != 2 && !std::isinf(size))
    fail<ValueError>("matrix_norm", "the order {} is not 1, 2 or infinity, with either sign",
                     *order.number);
  return extreme(size == 2 ? svdvals(a) : sum(abs(a), size == 1 ? -2 : -1), -1, KeepDims::no,
                 *order.number > 0);
}

Array norm(const Array& x, Order order, const Axes& axes, KeepDims keep) {
  if (!order.number && order.name.empty()) return vector_norm(x, 2, axes, keep);
  const AxisSet set = checked_axes("norm", axes, x.ndim());
  if (std::popcount(set) == 1) {
    if (!order.number) fail<ValueError>("norm", "the order '{}' is not for vectors", order.name);
    return vector_norm(x, *order.number, axes, keep);
  }
  if (std::popcount(set) != 2)
    fail<ValueError>("norm", "an order needs one axis or two, not {}", std::popcount(set));
  const Shape* listed = detail::Access::listed(axes);
  Shape moved, kept = x.shape();
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (has(set, axis)) {
      kept.data()[axis] = 1;
    } else {
      moved.push_back(axis);
    }
  }
  for (const std::int64_t axis : listed != nullptr ? *listed : Shape{0, 1}) moved.push_back(axis);
  const Array result = matrix_norm(transpose(x, moved), order);
  return keep == keepdims ? reshape(result, kept) : result;
}

}  // namespace weft::linalg
