// Linear algebra and Fourier transforms, in kernels and through NVIDIA's libraries.
#include "tests/cuda/needs_gpu.hpp"
#include "tests/export/exporting.hpp"
#include "tests/toolbox/compare.hpp"

namespace weft::test {
namespace {

/// The inputs come from the host, so that few kernels are compiled.
void check_on_both(const Array& x, const std::function<Arrays(const Array&)>& f) {
  const Arrays wanted = f(x), found = f(x.to(gpu));
  eval(found);
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    INFO("result ", k);
    CHECK(found[k].device() == gpu);
    CHECK(error_of(found[k], wanted[k]) < 1e4 * finfo(x.dtype()).eps);
  }
}

TEST_CASE("cuda: small matrices are factorised in kernels") {
  if (!has_gpus()) return;
  check_on_both((noise({40, 3, 3}, float32) + 9 * eye(3, float32)).eval(),
                [](const Array& a) { return Arrays{linalg::inv(a), linalg::svdvals(a)}; });
  CHECK_THROWS_AS(linalg::inv(zeros({40, 3, 3}, float32).to(gpu)).eval(), LinAlgError);
}

TEST_CASE("cuda: large matrices go to cuSOLVER, and transforms to cuFFT") {
  if (!has_gpus()) return;
  const Array a = (noise({2, 8, 8}, complex128) + 12 * eye(8, float64)).eval();
  check_on_both(a, [](const Array& x) {
    const auto [q, r] = linalg::qr(x);
    const auto [u, s, vh] = linalg::svd(x);
    return Arrays{linalg::solve(x, x[0]),
                  linalg::solve_triangular(x, x),
                  linalg::cholesky(x),
                  abs(q),
                  abs(r),
                  abs(linalg::eigh(x).eigenvectors),
                  s,
                  abs(u),
                  abs(vh)};
  });
  check_on_both(noise({6, 10}, float32),
                [](const Array& x) { return Arrays{fft::rfft2(x), fft::irfft(fft::rfft(x))}; });
}

TEST_CASE("cuda: a function that was exported on one device runs on the other") {
  if (!has_gpus()) return;
  const Function f = [](const Arrays& a) {
    const Array z = fft::rfft2(a[0], {}, fft::Norm::ortho);
    return Arrays{z, fft::irfft(fft::ifft(z, {}, 0))};
  };
  const Array x = noise({6, 10}, float32).eval();
  for (const Device device : {Device::cpu(), gpu}) {
    const ImportedFunction g = imported(exported_bytes(f, {x.to(device)}));
    check_on_both(x, [&](const Array& y) { return y.device() == device ? f({y}) : g({y}); });
  }
}

}  // namespace
}  // namespace weft::test
