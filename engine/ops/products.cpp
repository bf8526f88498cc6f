// Matrix and tensor products.
#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/products.hpp>
#include <weft/reductions.hpp>

#include "engine/graph/choices.hpp"
#include "engine/graph/fail.hpp"
#include "engine/graph/place.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/views.hpp"
#include "runtime/cuda/gpu.hpp"
#include "runtime/system/cpu.hpp"

namespace weft {

using namespace ops;

namespace {

/// A product with a short side is bound by memory, where a kernel that fuses does better.
bool suits_blas(const Array& a, const Array& b) {
  const int place = engine::shared(engine::place_of(a), engine::place_of(b));
  if (place == engine::anywhere) return false;
  const auto [shortest, longest] = std::minmax({a.shape(-2), a.shape(-1), b.shape(-1)});
  const runtime::FloatMode mode;
  const double work =
      static_cast<double>(a.shape(-2) * a.shape(-1)) * static_cast<double>(b.shape(-1));
  using enum engine::Choices::Blas;
  const bool fits = work >= 1 << 14 && longest <= std::numeric_limits<int>::max();
  return is_inexact(a.dtype()) && shortest > 4 && engine::choices.blas != never &&
         (fits || engine::choices.blas == at_any_size) && primitive::has_blas(place);
}

Shape batch_of(const Array& x) { return std::span(shape_of(x)).first(x.ndim() - 2); }

Shape followed_by(Shape first, const Shape& second) {
  for (const std::int64_t extent : second) first.push_back(extent);
  return first;
}

/// A GPU's tensor cores take 16-bit floats as they are. bfloat16 came to them with sm_80.
DType operand_dtype(const Array& a, const Array& b, DType dtype) {
  const int place = engine::shared(engine::place_of(a), engine::place_of(b));
  if (place == engine::anywhere || place == runtime::on_host) return working_dtype(dtype);
  const bool is_new = runtime::cuda::gpu(place).properties().architecture >= 80;
  return dtype == bfloat16 && !is_new ? float32 : dtype;
}

Array through_blas(const Array& a, const Array& b) {
  if (!is_complex(a.dtype())) return primitive::matmul(a, b);
  const Array p = real(a), q = imag(a), r = real(b), s = imag(b);
  return make_complex(primitive::matmul(p, r) - primitive::matmul(q, s),
                      primitive::matmul(p, s) + primitive::matmul(q, r));
}

/// Both have two axes or more, and one dtype. The result has its working dtype.
Array multiply_matrices(const Array& a, const Array& b, const Shape& batch) {
  if (!suits_blas(a, b)) {
    const DType dtype = working_dtype(a.dtype());
    return sum(expand_dims(astype(a, dtype), -1) * expand_dims(astype(b, dtype), -3), -2,
               KeepDims::no, dtype);
  }
  return through_blas(broadcast_to(a, followed_by(batch, {a.shape(-2), a.shape(-1)})),
                      broadcast_to(b, followed_by(batch, {b.shape(-2), b.shape(-1)})));
}

Array multiply(const char* name, const Array& a, const Array& b, const Shape& batch) {
  const Shape shape = followed_by(batch, {a.shape(-2), b.shape(-1)});
  checked_size(name, shape);
  const DType dtype = promote(a.dtype(), b.dtype());
  const DType taken = operand_dtype(a, b, dtype);
  const Array x = astype(a, taken), y = astype(b, taken);
  // Many matrices times the same one are one tall matrix times it.
  if (x.ndim() > 2 && y.ndim() == 2 && x.size() > 0) {
    const Array tall = reshape(x, {-1, x.shape(-1)});
    if (suits_blas(tall, y)) return astype(reshape(through_blas(tall, y), shape), dtype);
  }
  return astype(multiply_matrices(x, y, batch), dtype);
}

/// The sum of products along one axis, as `multiply_matrices` takes it.
Array inner_product(const Array& a, const Array& b, int axis) {
  const DType dtype = promote(a.dtype(), b.dtype()), working = working_dtype(dtype);
  const auto widened = [&](const Array& x) { return astype(astype(x, dtype), working); };
  const Array terms =
      a.dtype() == working && b.dtype() == working ? a * b : widened(a) * widened(b);
  return astype(sum(terms, axis, KeepDims::no, working), dtype);
}

/// `matmul` where some length is known only at run time.
Array multiply_ragged(const Array& a, const Array& b) {
  const int inner = b.ndim() == 1 ? -1 : -2;
  if ((shape_of(a)[-1] == 1) != (shape_of(b)[inner] == 1))
    fail<ShapeError>("matmul", "rows of at most {} meet columns of at most {}", shape_of(a)[-1],
                     shape_of(b)[inner]);
  if (b.ndim() == 1) return inner_product(a, b, -1);
  return inner_product(with_trailing(a, 1), a.ndim() == 1 ? b : expand_dims(b, -3), -2);
}

/// An operand of a contraction as a matrix, with a column for each term of the sum.
struct Unfolded {
  Array matrix;
  Shape kept, summed;
};

Unfolded unfold(const char* name, const Array& x, const Axes& axes) {
  const AxisSet set = checked_axes(name, axes, x.ndim());
  Unfolded result;
  std::vector<std::int64_t> order;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!has(set, axis)) order.push_back(axis), result.kept.push_back(x.shape(axis));
  }
  if (const Shape* listed = detail::Access::listed(axes)) {
    order.insert(order.end(), listed->begin(), listed->end());
  } else {
    for (int axis = 0; axis < x.ndim(); ++axis) order.push_back(axis);
  }
  for (const std::int64_t axis : std::span(order).subspan(result.kept.size())) {
    result.summed.push_back(x.shape(axis));
  }
  result.matrix =
      reshape(transpose(x, order), {ir::product(result.kept), ir::product(result.summed)});
  return result;
}

Array contract(const char* name, const Array& a, const Array& b, const Axes& a_axes,
               const Axes& b_axes) {
  const Unfolded x = unfold(name, a, a_axes), y = unfold(name, b, b_axes);
  if (x.summed != y.summed) {
    require_fixed(name, a), require_fixed(name, b);
    fail<ShapeError>(name, "shapes {} and {} are summed over extents {} and {}, which differ",
                     shape_of(a), shape_of(b), x.summed, y.summed);
  }
  return reshape(multiply(name, x.matrix, transpose(y.matrix), {}), followed_by(x.kept, y.kept));
}

}  // namespace

Array matmul(const Array& a, const Array& b) {
  if (a.ndim() == 0 || b.ndim() == 0) {
    fail<ShapeError>("matmul", "needs arrays of rank 1 or more, not shapes {} and {}; use *",
                     shape_of(a), shape_of(b));
  }
  if (is_ragged(a) || is_ragged(b)) return multiply_ragged(a, b);
  if (b.ndim() == 1 && a.shape(-1) == b.size()) return inner_product(a, b, -1);
  if (a.ndim() == 1 && b.ndim() > 1 && a.size() == b.shape(-2))
    return inner_product(with_trailing(a, 1), b, -2);
  const Array x = with_rank(a, 2), y = b.ndim() == 1 ? with_trailing(b, 1) : b;
  if (x.shape(-1) != y.shape(-2)) {
    fail<ShapeError>("matmul", "shapes {} and {} do not match: rows of {} meet columns of {}",
                     shape_of(a), shape_of(b), x.shape(-1), y.shape(-2));
  }
  return multiply("matmul", x, y, broadcast_shapes("matmul", batch_of(x), batch_of(y)));
}

Array Array::matmul(const Array& other) const { return weft::matmul(*this, other); }

Array dot(const Array& a, const Array& b) {
  if (a.ndim() == 0 || b.ndim() == 0) return a * b;
  if (a.ndim() <= 2 && b.ndim() <= 2 && (is_ragged(a) || is_ragged(b) || a.shape(-1) == b.shape(0)))
    return matmul(a, b);
  return contract("dot", a, b, -1, b.ndim() == 1 ? -1 : -2);
}

Array tensordot(const Array& a, const Array& b, const Axes& a_axes, const Axes& b_axes) {
  return contract("tensordot", a, b, a_axes, b_axes);
}

Array vecdot(const Array& a, const Array& b, detail::Int axis) {
  const Array x = moveaxis(a, checked_axis("vecdot", axis, a.ndim()), -1),
              y = moveaxis(b, checked_axis("vecdot", axis, b.ndim()), -1);
  if (x.shape(-1) != y.shape(-1))
    fail<ShapeError>("vecdot", "shapes {} and {} differ along axis {}", shape_of(a), shape_of(b),
                     axis.value);
  return inner_product(conj(x), y, -1);
}

Array kron(const Array& a, const Array& b) {
  const Array x = with_rank(a, b.ndim()), y = with_rank(b, a.ndim());
  View outer(x), inner(y);
  Shape shape;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    outer.keep(axis), outer.repeat(1), inner.repeat(1), inner.keep(axis);
    shape.push_back(checked_size("kron", {x.shape(axis), y.shape(axis)}));
  }
  return reshape(outer.build() * inner.build(), shape);
}

Array trace(const Array& x, detail::Int k, detail::Int first, detail::Int second) {
  return sum(diagonal(x, k, first, second), -1);
}

}  // namespace weft
