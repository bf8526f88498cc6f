// Powers, cross products and traces.
#include "engine/linalg/matrices.hpp"

namespace weft::linalg {

using namespace ops;

namespace {

Array power(const Array& a, std::uint64_t n) {
  if (n == 1) return primitive::same(a);
  const Array rest = power(matmul(a, a), n / 2);
  return n % 2 == 0 ? rest : matmul(a, rest);
}

}  // namespace

Array matrix_power(const Array& a, detail::Int n) {
  require_matrices("matrix_power", a);
  if (a.shape(-1) != a.shape(-2))
    fail<ShapeError>("matrix_power", "needs square matrices, not shape {}", a.shape());
  if (n == 0) return identity_beside(a, a.shape(-1));
  const auto bits = static_cast<std::uint64_t>(n.value);
  return n < 0 ? power(inv(a), -bits) : power(a, bits);
}

Array cross(const Array& a, const Array& b, detail::Int axis) {
  const auto components = [&](const Array& x) {
    if (x.shape(checked_axis("cross", axis, x.ndim())) != 3)
      fail<ShapeError>("cross", "needs 3 elements along axis {}, but has shape {}", axis.value,
                       x.shape());
    return unstack(x, axis);
  };
  const Arrays p = components(a), q = components(b);
  ops::broadcast_shapes("cross", p[0].shape(), q[0].shape());
  return stack({p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]},
               axis);
}

Array diagonal(const Array& a, detail::Int k) {
  require_matrices("diagonal", a);
  return weft::diagonal(a, k, -2, -1);
}

Array trace(const Array& a, detail::Int k) {
  require_matrices("trace", a);
  return weft::trace(a, k, -2, -1);
}

}  // namespace weft::linalg
