#include "tests/toolbox/calls.hpp"

#include <cmath>
#include <complex>
#include <map>

#include <weft/weft.hpp>

#include "tests/toolbox/compare.hpp"

namespace weft::test {
namespace {

using namespace std::complex_literals;
using linalg::Factors;
using linalg::Triangle;
using Call = std::function<Arrays(const Arrays& x, const Parameters& p)>;

Array weighted(const Array& u, const Array& vh) {
  return matmul(u * arange(1, u.shape(-1) + 1, 1, real(u).dtype()), vh);
}

Arrays call_qr(const Arrays& x, const Parameters& p) {
  const auto [q, r] = linalg::qr(x[0], Factors(p[0]));
  const std::int64_t k = std::min(x[0].shape(-1), x[0].shape(-2));
  const Array signs = sign(linalg::diagonal(r)), rest = q(ellipsis, slice(k, {}));
  return {q(ellipsis, slice(0, k)) * expand_dims(signs, -2),
          r(ellipsis, slice(0, k), slice()) / expand_dims(signs, -1), matmul(rest, adjoint(rest))};
}

Arrays call_eigh(const Arrays& x, const Parameters& p) {
  const auto [w, v] = linalg::eigh(x[0], Triangle(p[0]));
  return {w, weighted(v, adjoint(v))};
}

Arrays call_svd(const Arrays& x, const Parameters& p) {
  const auto [u, s, vh] = linalg::svd(x[0], Factors(p[0]));
  const Array rest = vh(ellipsis, slice(s.shape(-1), {}), slice());
  return {
      s, weighted(u(ellipsis, slice(0, s.shape(-1))), vh(ellipsis, slice(0, s.shape(-1)), slice())),
      matmul(adjoint(rest), rest)};
}

Arrays call_norm(const Arrays& x, const Parameters& p) {
  const linalg::Order orders[]{{}, "fro", "nuc", 1, -1, 2, -2, INFINITY, -INFINITY};
  return {linalg::norm(x[0], orders[p[0]], {2, 0}, keepdims)};
}

Arrays histograms(const Arrays& x, const Parameters& p) {
  const auto [counts, edges] = histogram(x[0], p[0]);
  return {counts, edges, histogram(x[0], p[0], std::pair(-1, 2), x[1]).counts,
          histogram(x[0], array({-2.0, 0.0, 0.5, 3.0})).counts};
}

Arrays uniques(const Arrays& x, const Parameters& /*p*/) {
  const auto [values, indices, inverse, counts] = unique_all(x[0]);
  const auto [again, recounted] = unique_counts(x[0]);
  return {values, indices, inverse, counts, again, recounted};
}

Arrays grids(const Arrays& x, const Parameters& /*p*/) {
  const Arrays xy = meshgrid(x), ij = meshgrid(x, Indexing::ij);
  return {xy[0], xy[1], ij[0], ij[1]};
}

template <class Pair>
Arrays both(const Pair& pair) {
  const auto& [first, second] = pair;
  return {first, second};
}

Arrays all_of(const linalg::LeastSquares& fit) {
  return {fit.solution, fit.residuals, fit.rank, fit.singular_values};
}

// clang-format off
#define CALL(name, ...) {#name, []([[maybe_unused]] const Arrays& x, [[maybe_unused]] const Parameters& p) { return Arrays{__VA_ARGS__}; }}
#define UNARY(name) CALL(name, weft::name(x[0]))
#define ALONG(name) CALL(name, weft::name(x[0], p[0]))
#define MATRIX(name) CALL(name, linalg::name(x[0]))
#define LINE(name) CALL(name, fft::name(x[0], p[0] == 0 ? Length() : Length(p[0]), p[1], fft::Norm(p[2])))

const std::map<std::string, Call> calls{
    UNARY(sqrt), UNARY(exp), UNARY(expm1), UNARY(log), UNARY(log1p), UNARY(log2), UNARY(log10),
    UNARY(sin), UNARY(cos), UNARY(tan), UNARY(asin), UNARY(acos), UNARY(atan), UNARY(sinh),
    UNARY(cosh), UNARY(tanh), UNARY(asinh), UNARY(acosh), UNARY(atanh), UNARY(abs), UNARY(sign),
    UNARY(square), UNARY(reciprocal), UNARY(conj), UNARY(real), UNARY(imag), UNARY(angle),
    ALONG(sum), ALONG(prod), ALONG(mean), ALONG(var), ALONG(std), ALONG(cumsum), ALONG(cumprod),
    CALL(arithmetic, x[0] + x[1], x[0] - x[1], x[0] * x[1], x[0] / x[1], pow(x[0], x[1]),
         pow(x[0], 3), x[0] * (2.0 + 1i), real(x[0]) * x[1], x[0] == x[1]),
    CALL(indexing, x[0](x[1], slice({}, {}, -1)).transpose(), x[0].at(x[1]).add(x[0][x[1]]),
         x[0].at(0).set(1i), where(real(x[0]) > 0, x[0], 0)),
    CALL(matmul, matmul(x[0], x[1])),
    CALL(vecdot, vecdot(x[0], x[1])),

    MATRIX(inv), MATRIX(det), MATRIX(svdvals), MATRIX(pinv), MATRIX(matrix_rank),
    {"qr", call_qr}, {"eigh", call_eigh}, {"svd", call_svd}, {"norm", call_norm},
    CALL(solve, linalg::solve(x[0], x[1])),
    CALL(solve_triangular, linalg::solve_triangular(x[0], x[1], Triangle(p[0]), linalg::Diagonal(p[1]))),
    CALL(solve_tridiagonal, linalg::solve_tridiagonal(x[0], x[1], x[2], x[3])),
    CALL(slogdet, both(linalg::slogdet(x[0]))),
    CALL(cholesky, linalg::cholesky(x[0], Triangle(p[0]))),
    CALL(eigvalsh, linalg::eigvalsh(x[0], Triangle(p[0]))),
    CALL(lstsq, all_of(linalg::lstsq(x[0], x[1]))),
    CALL(matrix_power, linalg::matrix_power(x[0], p[0])),
    CALL(cross, linalg::cross(x[0], x[1])),
    CALL(vector_norm, linalg::vector_norm(x[0], std::abs(p[0]) < 9 ? p[0] : p[0] * HUGE_VAL, p[1])),

    LINE(fft), LINE(ifft), LINE(rfft), LINE(irfft), LINE(hfft), LINE(ihfft),
    CALL(fftn, fft::fftn(x[0])),
    CALL(ifft2, fft::ifft2(x[0])),
    CALL(irfftn, fft::irfftn(x[0])),
    CALL(rfftn, fft::rfftn(x[0], {5, 2}, {1, 0})),
    CALL(shifts, fft::fftshift(x[0]), fft::ifftshift(x[0], 0)),
    CALL(frequencies, fft::fftfreq(p[0], 0.3), fft::rfftfreq(p[0], 0.3)),

    CALL(convolve, convolve(x[0], x[1], Overlap(p[0]))),
    CALL(correlate, correlate(x[0], x[1], Overlap(p[0]))),
    CALL(conv, conv(x[0], x[1], {p[0], {{p[1], p[2]}}, p[3], p[4]})),
    CALL(sliding_window_view, sliding_window_view(x[0], {2, 2}, {1, 0})),

    ALONG(median), ALONG(nansum), ALONG(nanprod), ALONG(nanmean), ALONG(nanvar), ALONG(nanstd),
    ALONG(nanmin), ALONG(nanmax), ALONG(nancumsum), ALONG(nancumprod), ALONG(nanmedian),
    {"histogram", histograms}, {"unique", uniques}, {"grids", grids},
    CALL(top_k, both(top_k(x[0], p[0], p[1]))),
    CALL(partition, partition(x[0], 2)(ellipsis, 2)),
    CALL(quantile, quantile(x[0], x[1], 1, {}, Quantile(p[0]))),
    CALL(nanquantile, nanquantile(x[0], x[1], 1, {}, Quantile(p[0]))),
    CALL(percentile, percentile(x[0], 35, {0, 2}, keepdims)),
    CALL(nanargs, nanargmin(x[0], 1), nanargmax(x[0])),
    CALL(cov, cov(x[0]), cov(x[0][0], 0), corrcoef(x[0])),
    CALL(interp, interp(x[0], x[1], x[2]), interp(x[0], x[1], x[2], -7, 7)),
    CALL(segments, segment_sum(x[0], x[1], 4), segment_max(x[0], x[1], 4),
         segment_min(x[0], x[1], 4), segment_mean(x[0], x[1], 4)),
    CALL(isin, isin(x[0], x[1])),
    CALL(lexsort, lexsort(unstack(floor_divide(x[0], 3)))),
    CALL(diagonals, diagonal(x[0], p[0], 1, 0), trace(x[0], p[0]), diag(x[0](0, 0), p[0]), diag(x[0][0], p[0])),
    CALL(kron, kron(x[0], x[1])),
    CALL(pad, pad(x[0], {{{2, Pad::constant, 3}, 0}, {1, 3}}, Pad(p[0] + 1))),
    CALL(cumulative, cumulative_sum(x[0], 1, {}, true), cumulative_prod(x[0], 0, {}, true),
         sort(x[0], -1, SortOrder::descending)),
};
// clang-format on

}  // namespace

Arrays call(const std::string& name, const Arrays& x, const Parameters& p) {
  if (name.starts_with("einsum:")) return {einsum(name.substr(7), x)};
  return calls.at(name)(x, p);
}

}  // namespace weft::test
