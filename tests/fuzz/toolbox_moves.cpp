// Complex numbers, small matrices, transforms and order statistics. tests/toolbox/ holds them to
// NumPy's values. Here they have to keep one value in any company, and to have true derivatives.
#include <complex>

#include <weft/weft.hpp>

#include "tests/fuzz/generator.hpp"

namespace weft::fuzz {
namespace {

/// In [-2, 2], and not NaN.
Array tame(const Array& x) { return where(isnan(x), 0, clip(x, -2, 2)); }

/// Square matrices of its elements, with a diagonal that keeps their eigenvalues positive and
/// apart.
Array matrices(const Array& x, int n) {
  const Array own = tame(x.flatten()[slice(0, x.size() / n / n * n * n)]).reshape({-1, n, n});
  return own + diag(arange(1, n + 1, 1, x.dtype()) * (8 * n));
}

Array waves(const Array& x) { return make_complex(tame(x), flip(tame(x)) + 3); }

struct Tool {
  const char* code;
  int64_t least_size;
  Array (*call)(const Array& x, int n);
};

// `n` is from 2 to 6, and `x` has an axis.
#define TOOL(least, ...) \
  {#__VA_ARGS__, least, [](const Array& x, [[maybe_unused]] int n) { return __VA_ARGS__; }}
const Tool tools[]{
    TOOL(36, linalg::inv(matrices(x, n))),
    TOOL(36, linalg::solve(matrices(x, n), tame(x.flatten()[slice(0, n)]))),
    TOOL(36, linalg::det(matrices(x, n) / 64)),
    TOOL(36, linalg::cholesky(matrices(x, n))),
    TOOL(36, linalg::solve_triangular(matrices(x, n), matrices(flip(x), n))),
    TOOL(9, linalg::eigvalsh(matrices(x, 2 + n % 2))),
    TOOL(9, square(linalg::svd(matrices(x, 2 + n % 2)).u)),
    TOOL(1, linalg::solve_tridiagonal(1, 5 + tame(x), -1, tame(x))),
    TOOL(1, imag(fft::fft(waves(x), {}, 0, fft::Norm::forward))),
    TOOL(1, fft::irfft(fft::rfft(tame(x)) * std::complex(1.0, 0.5), x.shape(-1))),
    TOOL(1, abs(sqrt(waves(x)) / (waves(x) * waves(x) + 40))),
    TOOL(1, real(waves(x).at(0).add(std::complex(1.0, 2.0)).transpose().cumsum(0) / x.size())),
    TOOL(6, top_k(x.flatten(), n).values),
    TOOL(1, median(x, 0)),
    TOOL(1, nanquantile(x, 0.3, -1)),
    TOOL(1, nanmean(tame(x), 0)),
    TOOL(6, convolve(tame(x).flatten(), tame(x.flatten()[slice(0, n)]), Overlap::same)),
    TOOL(1, einsum("i...,i...->...", tame(x), flip(tame(x)))),
    TOOL(1, segment_mean(tame(x), arange(x.shape(0)) % n, n)),
    TOOL(1, interp(x, linspace(-3, 3, n, float64), tame(x).flatten()[arange(n) % x.size()])),
};

void tool_move(Generator& g, const Term& given) {
  const Tool& tool = tools[g.dice.below(std::ssize(tools))];
  const int n = static_cast<int>(g.dice.between(2, 6));
  if (given->rank() == 0 || given->size() < tool.least_size || given->size() > 30'000) return;
  const Term x = given->dtype == float32 ? given : cast(g, given, float64);
  const Array like = tool.call(zeros(x->shape, x->dtype), n);
  const Shape shape = like.shape();
  g.add(text("[](Array x, int n) { return ", tool.code, "; }($0, ", n, ")"), {x},
        anything(like.dtype(), {shape.begin(), shape.end()}),
        [&tool, n](const Arrays& a) { return tool.call(a[0], n); });
}

}  // namespace

std::vector<Move> toolbox_moves() { return {{3, tool_move}}; }

}  // namespace weft::fuzz
