// Complex numbers, einsum and statistics where they are easily got wrong.
#include <doctest/doctest.h>

#include "tests/scratch_folder.hpp"
#include "tests/toolbox/compare.hpp"

namespace weft::test {
namespace {

using namespace std::complex_literals;

TEST_CASE("complex: nothing overflows on the way, and zeros choose the side of a cut") {
  CHECK(abs(array(3e20F + 4e20if)).item<float>() == doctest::Approx(5e20));
  CHECK(error_of(array(1e30F + 1e30if) / array(1e30F + 1e30if), array(1.0)) < 1e-6);
  const Array vast = array(3e38F + 3e38if);
  CHECK(error_of(sign(vast), array(std::polar(1.0, M_PI / 4))) < 1e-6);
  CHECK(error_of(acos(vast), array(std::acos(3e38 + 3e38i))) < 1e-6);
  CHECK(error_of(asin(vast), array(std::asin(3e38 + 3e38i))) < 1e-6);
  CHECK(error_of(acosh(vast), array(std::acosh(3e38 + 3e38i))) < 1e-6);
  CHECK(error_of(sigmoid(array(-20.0F + 0.5if)), array(1.0 / (1.0 + std::exp(20.0 - 0.5i))), 0) <
        1e-6);
  const Array cut = array({Z(-4, 0.0), Z(-4, -0.0)});
  CHECK(array_equal(sqrt(cut), array({2i, -2i})));
  CHECK(error_of(imag(log(cut)), array({M_PI, -M_PI})) < 1e-15);
}

TEST_CASE("complex: infinities and NaN give what the C++ library does") {
  std::vector<Z> values;
  const std::array parts{0.0, -0.0, 1.0, -2.5, HUGE_VAL, -HUGE_VAL, std::nan("")};
  for (const double x : parts) {
    for (const double y : parts) values.emplace_back(x, y);
  }
  using Pair = std::pair<Array (*)(const Array&), Z (*)(const Z&)>;
  for (int which = 0; const auto& [ours, theirs] :
                      {Pair(exp, std::exp), Pair(sinh, std::sinh), Pair(cosh, std::cosh),
                       Pair(tanh, std::tanh), Pair(asin, std::asin), Pair(acos, std::acos),
                       Pair(asinh, std::asinh), Pair(acosh, std::acosh), Pair(atanh, std::atanh)}) {
    const std::vector results = ours(array(values)).to_vector<Z>();
    ++which;
    CAPTURE(which);
    for (std::size_t k = 0; k < values.size(); ++k) {
      CAPTURE(k);
      const Z wanted = theirs(values[k]);
      // Beside a NaN, the sign of the other part is mostly unspecified.
      const bool has_nan = std::isnan(wanted.real()) || std::isnan(wanted.imag());
      for (const auto& [a, b] :
           {std::pair(results[k].real(), wanted.real()), {results[k].imag(), wanted.imag()}})
        CHECK((std::isnan(b)
                   ? std::isnan(a)
                   : (has_nan ? std::abs(a) == std::abs(b) : a == b) || std::abs(a - b) < 1e-12));
    }
  }
}

TEST_CASE("complex: distinct values") {
  const Array z = array({1.0 + 2i, 1.0 - 2i, Z(0), 1.0 + 2i});
  CHECK(array_equal(unique_counts(z).first, array({Z(0), 1.0 - 2i, 1.0 + 2i})));
  CHECK(array_equal(unique_all(z).inverse_indices, array({2, 1, 0, 2})));
  CHECK(array_equal(isin(z, array({2i, 1.0 + 2i})), array({true, false, false, true})));
}

TEST_CASE("statistics: the norm of one matrix keeps its axes, and each matrix may have its rtol") {
  CHECK(linalg::matrix_norm(eye(3, float64), {}, keepdims).shape() == Shape{1, 1});
  const Array both = broadcast_to(diag(array({1.0, 0.1})), {2, 2, 2});
  CHECK(array_equal(linalg::matrix_rank(both, array({0.5, 0.01})), array({1, 2})));
}

TEST_CASE("complex: dtypes, text, files and errors") {
  const Array z = array({1.0F + 2if, -0.5F - 1if});
  CHECK((ones({1}, float32) * 1i).dtype() == complex64);
  CHECK((z + ones({1}, float64)).dtype() == complex128);
  CHECK(fmt::format("{}", z) == "[ 1. +2.j -0.5-1.j]");
  const ScratchFolder folder;
  save_npy(folder / "z.npy", z);
  CHECK(read_file(folder / "z.npy").find("'<c8'") != std::string::npos);
  CHECK(array_equal(load_npy(folder / "z.npy"), z));
  CHECK(array_equal(from_dlpack(to_dlpack(z)), z));
  CHECK_THROWS_AS((void)(z < z), DTypeError);
  CHECK_THROWS_AS((void)sort(z), DTypeError);
  CHECK_THROWS_AS((void)floor(z), DTypeError);
}

TEST_CASE("complex: a step against the gradient goes downhill") {
  const auto loss = [](const Array& z) { return square(abs(z * z - 2i)).sum(); };
  const auto step = [&](const Array& /*i*/, const Array& z) { return z - 0.02 * grad(loss)(z); };
  CHECK(error_of(fori_loop(0, 200, step, array({2.0 + 0.5i})), array({1.0 + 1i})) < 1e-9);
  CHECK_THROWS_AS((void)grad([](const Array& z) { return z.sum(); })(array({1i})), DTypeError);
}

TEST_CASE("complex: masks, joins and products of any size") {
  const Array z = noise({40, 40}, complex128), x = real(z).eval(), y = imag(z).eval();
  CHECK(array_equal(z[x > 0], make_complex(x[x > 0], y[x > 0])));
  const auto add_product = [&](const Array& i, const Array& sum) {
    return sum + z[0][slice(0, i)].prod();
  };
  CHECK(error_of(fori_loop(1, 5, add_product, z(0, 0) * 0), z[0][slice(0, 4)].cumprod().sum()) <
        1e-14);
  CHECK(array_equal(stack(unstack(z)), z));
  CHECK(error_of(matmul(z, z), (expand_dims(z, -1) * z).sum(1)) < 1e-14);
}

TEST_CASE("einsum: the order keeps intermediate results small") {
  const Array a = ones({100'000, 2}, float64), v = ones({100'000}, float64);
  // From the left this would take 2 * 10^10 multiplications, and 80 GB.
  CHECK(einsum("ij,kj,k->i", a, a, v)[7].item<double>() == 200'000);
}

TEST_CASE("einsum: bad subscripts are named") {
  const Array a = ones({2, 3}, float32);
  for (const char* text : {"ij,jk", "i", "ijk", "ij->k", "ij->ii", "i1", "i..j", "...i...", "...->",
                           "ij->i->j", "ij-"}) {
    INFO(std::string(text));
    CHECK_THROWS_WITH_AS((void)einsum(text, a), doctest::Contains("einsum: "), ValueError);
  }
  CHECK_THROWS_WITH_AS((void)einsum("ij,ji", a, a),
                       "einsum: 'j' stands for extents 3 and 2, in 'ij,ji'", ShapeError);
  CHECK_THROWS_AS((void)einsum("ii", a), ShapeError);
  CHECK_THROWS_AS((void)einsum("", Arrays{}), ValueError);
}

TEST_CASE("convolution: what is not finite reaches only its own windows") {
  CHECK(error_of(convolve(array({1.0, 2.0, 3.0}), array({HUGE_VAL, 1.0})),
                 array({HUGE_VAL, HUGE_VAL, HUGE_VAL, 3.0})) == 0);
  CHECK_THROWS_AS((void)convolve(ones({0}, float32), ones({2}, float32)), ValueError);
  const Array image = ones({1, 2, 4}, float32);
  CHECK_THROWS_AS((void)conv(image, ones({1, 3, 2}, float32)), ShapeError);
  CHECK_THROWS_AS((void)conv(image, ones({1, 2, 5}, float32)), ShapeError);
  CHECK_THROWS_AS((void)conv(image, ones({1, 2, 2}, float32), {.stride = 0}), ValueError);
}

TEST_CASE("statistics: NaN, infinity and ties") {
  constexpr double nan = NAN, inf = HUGE_VAL;
  const Array x = array({{1.0, nan, 3.0}, {1.0, inf, 3.0}, {nan, nan, nan}});
  CHECK(error_of(median(x, 1), array({nan, 3.0, nan})) == 0);
  CHECK(error_of(nanmedian(x, 1), array({2.0, 3.0, nan})) == 0);
  CHECK(error_of(quantile(x, 0.25, 1), array({nan, 2.0, nan})) == 0);
  CHECK(error_of(nanmax(x, 1), array({3.0, inf, nan})) == 0);
  CHECK(std::isnan(median(zeros({0}, float32)).item<float>()));
  CHECK(nanargmax(array({nan, -inf})).item<int>() == 1);
  CHECK(unique_counts(x).second.size() == 7);
  CHECK_THROWS_AS(nanargmin(x, 1).eval(), ValueError);
  CHECK_THROWS_AS((void)quantile(x, 1.5), ValueError);
  CHECK_THROWS_AS(quantile(x, array({0.5, nan})).eval(), ValueError);
  CHECK_THROWS_AS(histogram(x).counts.eval(), ValueError);
  CHECK_THROWS_AS(histogram(x, array({1.0, 0.0})).counts.eval(), ValueError);
  CHECK(!isin(array({-1}), array({~std::uint64_t{0}})).item<bool>());

  const Array tied =
      round(noise({3, 5003}, float32)).at(1, 4000).set(nan).at(2, 5002).set(9).eval();
  for (const int k : {2, 40})
    CHECK(array_equal(top_k(tied, k).indices,
                      argsort(tied, -1, SortOrder::descending)(slice(), slice(0, k))));
  CHECK(array_equal(top_k(array({2, 5, 5, 1}), 2).indices, array({1, 2}, int64)));
  CHECK_THROWS_AS((void)top_k(x, 4), ValueError);
}

TEST_CASE("statistics: a median is the middle of the sorted line") {
  for (const int n : {1, 2, 9, 10, 11, 64, 1001}) {
    const Array x = noise({40, 1001}, float32)(slice(), slice(0, n)),
                ramp = broadcast_to(arange(n, float32), x.shape());
    const Array lines = concatenate({x, round(x), ramp % 2, abs(ramp - n / 2), -ramp}).eval(),
                sorted = sort(lines).eval();
    CHECK(
        array_equal(median(lines, 1), (sorted(slice(), (n - 1) / 2) + sorted(slice(), n / 2)) / 2));
  }
}

TEST_CASE("segments: a softmax over each has no NaN, though one is empty") {
  const Array ids = array({0, 0, 2}), scores = array({1000.0, 1000.0, -5.0});
  const auto weights = [&](const Array& x) {
    const Array shares = exp(x - segment_max(x, ids)[ids]);
    return shares / segment_sum(shares, ids)[ids];
  };
  CHECK(array_equal(weights(scores), array({0.5, 0.5, 1.0})));
  CHECK(error_of(grad([&](const Array& x) { return weights(x)[0]; })(scores),
                 array({0.25, -0.25, 0.0})) < 1e-15);
  CHECK_THROWS_AS(segment_sum(scores, ids, 2).eval(), IndexError);
  CHECK_THROWS_AS(segment_sum(scores, -ids).eval(), IndexError);
}

}  // namespace
}  // namespace weft::test
