// First and second derivatives through each collective, against those on whole arrays.
#include "tests/sharded/ranks.hpp"

namespace weft::test {
namespace {

template <class X>
struct Parameters {
  X x;
  Array w;
};

/// `spread` is `whole` on sharded arrays.
void check_derivatives(const auto& spread, const auto& whole) {
  const Parameters<Array> p{numbers({7, 2}) / 4, array({0.5, -1.5})};
  const Parameters<Array> v{numbers({7, 2}, float64, 1), array({2.0, 1.0})};
  const auto along = [&](const Parameters<Array>& q) { return jvp(whole, q, v).second; };
  const Parameters<Array> slope = grad(whole)(p), curvature = grad(along)(p);
  for (const Split how : splits) {
    CAPTURE(how);
    using Spread = Parameters<Sharded>;
    const Spread sp{split(p.x, how), p.w}, sv{split(v.x, how), v.w};
    const auto matches = [](const Spread& a, const Parameters<Array>& b) {
      const Array x = all_gather(a.x);
      return allclose(x, b.x, 1e-12, 1e-12) && allclose(a.w, b.w, 1e-12, 1e-12);
    };
    CHECK(matches(grad(spread)(sp), slope));
    CHECK(allclose(jvp(spread, sp, sv).second, along(p), 1e-12, 1e-12));
    if (how != Split::uneven) continue;
    CHECK(matches(jvp(grad(spread), sp, sv).second, curvature));
    CHECK(matches(grad([&](const Spread& q) { return jvp(spread, q, sv).second; })(sp), curvature));
    const auto slope_along = [&](const Spread& q) {
      const Spread g = grad(spread)(q);
      return sum(g.x * sv.x) + (g.w * v.w).sum();
    };
    CHECK(matches(grad(slope_along)(sp), curvature));
  }
}

}  // namespace

TEST_CASE("derivatives of sums, and of common arrays in each rank's work") {
  const auto loss = [](const auto& p) {
    const auto y = p.x * p.w - mean(p.x, 0);
    return square(sum(y * y * p.x)) * p.w.sum();
  };
  check_derivatives(loss, loss);
}

TEST_CASE("derivatives of extremes with ties, masks and running sums") {
  check_derivatives(
      [](const Parameters<Sharded>& p) {
        const Sharded sums = cumsum(rebalance(select(p.x * p.w, p.x > 0.6)));
        return sum(sums * sums) * max(p.x) + square(min(p.x, 0)).sum();
      },
      [](const Parameters<Array>& p) {
        const Array sums = (p.x * p.w)[p.x > 0.6].cumsum();
        return sum(sums * sums) * p.x.max() + square(p.x.min(0)).sum();
      });
}

TEST_CASE("derivatives of halos, and of reading and adding by position") {
  const Array from = array({6, 0, 0, 3, -1}), to = array({1, 1, 5, 0, 6});
  const auto stencil = [](const Array& u) { return u[slice(0, -3)] * u[slice(3, {})]; };
  check_derivatives(
      [&](const Parameters<Sharded>& p) {
        const Sharded y = map(stencil, halo(p.x, {{2, Pad::wrap}, 1}, Pad::constant, p.w[0]));
        return square(all_gather(index_add(y, split(to), take(p.x, split(from)) * p.w))).sum();
      },
      [&](const Parameters<Array>& p) {
        const Array y =
            stencil(concatenate({p.x[slice(-2, {})], p.x, full({1, 2}, p.w[0], float64)}));
        return square(y.at(to).add(p.x[from] * p.w)).sum();
      });
}

TEST_CASE("the gradient in a large common array is added up in shares") {
  const Array a = numbers({5, 3}), w = numbers({3, 4001});
  const auto product = [](const Array& x, const Array& weights) { return x.matmul(weights); };
  const auto loss = [&](const Array& weights) { return sum(map(product, split(a), weights)); };
  CHECK(same(grad(loss)(w), broadcast_to(a.sum(0)(slice(), newaxis), {3, 4001})));
}

TEST_CASE("a rank that adds nothing to a loss still takes part in its gradient") {
  const auto loss = [](const Sharded& x) {
    static_cast<void>(sum(map(log, x)));  // unused, and so no source of NaN
    const Array rows = halo(x, {1, 0}, Pad::wrap).padded;
    return rank() == 0 ? rows[0] * 3 : array(0.0);
  };
  CHECK(same(grad(loss)(split(arange(8.0))), eye(8, float64)[7] * 3));
}

}  // namespace weft::test
