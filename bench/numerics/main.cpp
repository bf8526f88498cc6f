// Weft's side of the numeric benchmarks, which contest.py drives.
// Usage: weft_bench_numerics FOLDER WORKLOAD    It reads inputs.npz there, and writes result.npy.
#include <map>

#include <weft/weft.hpp>

#include "bench/timing.hpp"

namespace {

using namespace weft;

/// The stiffness matrices and the load of Poisson's equation on linear tetrahedra.
Arrays assemble(const Array& points, const Array& corners) {
  const Array p = points[corners], edges = p(slice(), slice(1, {})) - p(slice(), slice(0, 1));
  const Array rest = matrix_transpose(linalg::inv(edges)), volume = abs(linalg::det(edges)) / 6;
  const Array slopes = concatenate({-rest.sum(1, keepdims), rest}, 1);
  return {matmul(slopes, matrix_transpose(slopes)) * volume(slice(), newaxis, newaxis),
          zeros({points.shape(0)}, float64).at(corners).add(volume(slice(), newaxis) / 4)};
}

/// The first result is the one that is checked.
template <class Factors>
Arrays parts(const Factors& factors) {
  if constexpr (std::same_as<Factors, linalg::SVD>) {
    return {factors.s, factors.u, factors.vh};
  } else {
    const auto& [first, second] = factors;
    return {first, second};
  }
}

#define ROW(name, ...) {name, [](const Arrays& x) { return Arrays{__VA_ARGS__}; }}
const std::map<std::string, Function> formulas{
    ROW("solve", linalg::solve(x[0], x[1])),
    ROW("inv", linalg::inv(x[0])),
    ROW("det", linalg::det(x[0])),
    ROW("matmul", matmul(x[0], x[1])),
    ROW("cholesky", linalg::cholesky(x[0])),
    ROW("qr", parts(linalg::qr(x[0]))),
    ROW("eigh", parts(linalg::eigh(x[0]))),
    ROW("svd", parts(linalg::svd(x[0], linalg::Factors::reduced))),
    ROW("lstsq", linalg::lstsq(x[0], x[1]).solution),
    ROW("tridiagonal", linalg::solve_tridiagonal(x[0], x[1], x[2], x[3])),
    ROW("assemble", assemble(x[0], x[1])),
    ROW("fft", fft::fft(x[0])),
    ROW("rfft", fft::rfft(x[0])),
    ROW("fft2", fft::fft2(x[0])),
    ROW("spectral", fft::irfftn(fft::rfftn(x[0]) * x[1])),
    ROW("complex", x[0] * exp(x[1]) + conj(x[0]) * x[1]),
    ROW("einsum", einsum("ij,jk,kl,lm->im", x)),
    ROW("attention", einsum("bhqd,bhkd->bhqk", x)),
    ROW("convolve", convolve(x[0], x[1], Overlap::same)),
    ROW("conv", conv(x[0], x[1], {.padding = {{1, 1}}})),
    ROW("top", parts(top_k(x[0], 10))),
    ROW("median", median(x[0], -1)),
    ROW("quantile", quantile(x[0], x[1])),
    ROW("nanmean", nanmean(x[0], 0)),
    ROW("histogram", histogram(x[0], 100, std::pair(-4, 4)).counts),
    ROW("interp", interp(x[0], x[1], x[2])),
    ROW("segment", segment_sum(x[0], x[1], 10'000)),
    ROW("unique", parts(unique_counts(x[0]))),
};

}  // namespace

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const std::filesystem::path folder = arguments[1];
  const std::string name = arguments[2];
  Arrays inputs;
  for (const auto& [key, x] : load_npz(folder / "inputs.npz")) inputs.push_back(x.eval());
  const Function& f = formulas.at(name.substr(0, name.find('_')));
  bench::report("weft", name, [&] { eval(f(inputs)); });
  save_npy(folder / "result.npy", f(inputs)[0]);
}
