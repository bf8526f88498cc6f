#include "engine/linalg/matrices.hpp"

namespace weft::linalg {

using namespace ops;

DType solver_dtype(const char* operation, DType dtype) {
  if (is_half(dtype)) fail<DTypeError>(operation, "does not take {}; use astype(float32)", dtype);
  return is_inexact(dtype) ? dtype : float64;
}

void require_matrices(const char* operation, const Array& a) {
  if (a.shape().size() < 2)
    fail<ShapeError>(operation, "needs a matrix or a batch of them, not shape {}", a.shape());
}

Array as_matrices(const char* operation, const Array& a, std::optional<DType> other) {
  require_matrices(operation, a);
  const DType own = solver_dtype(operation, a.dtype());
  return astype(a, other ? promote(own, solver_dtype(operation, *other)) : own);
}

Array as_square(const char* operation, const Array& a, std::optional<DType> other) {
  Array matrices = as_matrices(operation, a, other);
  if (a.shape(-1) != a.shape(-2))
    fail<ShapeError>(operation, "needs square matrices, not shape {}", a.shape());
  return matrices;
}

Shape batch_of(const Array& a) { return std::span(shape_of(a)).first(a.ndim() - 2); }

Shape batched(const Array& a, const Shape& last) {
  Shape shape = batch_of(a);
  for (const std::int64_t extent : last) shape.push_back(extent);
  return shape;
}

Array rows(const Array& a, std::int64_t start, std::int64_t count) {
  return slice_axis(a, a.ndim() - 2, {start, count});
}

Array columns(const Array& a, std::int64_t start, std::int64_t count) {
  return slice_axis(a, a.ndim() - 1, {start, count});
}

Array offsets(std::int64_t n) { return primitive::iota(n) - primitive::iota(n, 0, 1, 1); }

Array identity_beside(const Array& a, std::int64_t n) {
  return primitive::placed(broadcast_to(astype(offsets(n) == 0, a.dtype()), batched(a, {n, n})),
                           engine::place_of(a));
}

Array unless(const Array& is_bad, const char* message, const Array& x) {
  const Array numbers = reshape(primitive::iota(is_bad.size(), 1), shape_of(is_bad));
  const Array zero = primitive::check(where(is_bad, numbers, 0), 0, 1,
                                      {.operation = message,
                                       .axis = 0,
                                       .extent = is_bad.ndim() == 0 ? 0 : is_bad.size(),
                                       .kind = primitive::CheckSite::Kind::bad_matrix});
  return x - with_trailing(astype(astype(zero, int32), x.dtype()), x.ndim() - is_bad.ndim());
}

}  // namespace weft::linalg
