// The file itself: one that every release must open, and damaged ones.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstring>
#include <random>

#include "tests/data_file.hpp"
#include "tests/export/exporting.hpp"

namespace weft::test {
namespace {

/// Has each kind of node, routine, rule and formula that a file can hold. Its argument is (n, 4).
Arrays every_kind(const Arrays& arguments) {
  const Array &x = arguments[0], weights = array({0.5, -1.0, 2.0, 0.25}),
              order = array({2, 0, 3, 1});
  const std::int64_t n = x.shape(0);
  const Array small = matmul(x.transpose(), x) / n + eye(4, float64);
  const Array large = kron(small, small) + eye(16, float64), tall = tile(x, {1, 4});
  const Array z = exp(make_complex(x, x * weights));
  const auto clipped =
      custom_vjp([](const Array& y) { return y; }, [](const Array& y) { return std::pair(y, 0.5); },
                 [](double most, const Array& g) { return clip(g, -most, most); });
  const auto filter = [](const Array& mean, const Array& row) {
    return std::pair(0.9 * mean + row, mean);
  };
  const auto halve = [](const Array& y) {
    return while_loop([](const Array& r) { return stop_gradient(r).max() > 0.3; },
                      [](const Array& r) { return r / 2; }, y);
  };
  const auto layer = checkpoint([](const Array& y) { return tanh(y); });
  return {
      softmax(x) + logsumexp(x, 1, keepdims) + x.var(1, keepdims) + x.std(0) + norm(x) +
          x.prod(1, keepdims) + x.cumprod(1),
      grad([&](const Array& y) {
        return (hypot(y, 2) * atan2(y, 2) * pow(y + 1, y) * asin(y / 2) * layer(y)).sum();
      })(x),
      x.at(slice(), order).add(roll(x, 1, 1)).at(0).set(1).at(slice(), array({0, 0})).max(0.5),
      concatenate({x.sort(0), x.argsort(1).astype(float64), x.argmax(1, keepdims).astype(float64)},
                  1),
      searchsorted(array({0.2, 0.6}), x) +
          random::uniform(random::key(1), x.shape(), float64) / std::sqrt(n),
      real(fft::ifft(fft::fft(z) * 2, {}, -1, fft::Norm::ortho)) + imag(z) +
          fft::irfft(fft::rfft(x)),
      linalg::solve(small, x.transpose()) * linalg::det(small) + linalg::cholesky(small).sum() +
          linalg::slogdet(small).logabsdet,
      linalg::inv(large) + linalg::cholesky(large) + linalg::eigvalsh(large) +
          linalg::svdvals(large) + abs(linalg::qr(large).r),
      linalg::pinv(small).sum() + linalg::lstsq(small, weights).solution +
          linalg::eigvalsh(small(slice(0, 3), slice(0, 3))).sum(),
      matmul(tall, large),
      scan(filter, x[0], x).second + cond(x(0, 0) > 2, clipped, halve, x) + clipped(x) + layer(x),
      x[x > 0.5]};
}

Array argument_of(int rows) { return (arange(4 * rows).reshape({rows, 4}) * 37 % 101 + 1) / 103; }

/// Its results and their gradient, at a size for which it was not traced.
std::map<std::string, Array> results_of(const Function& f) {
  const Array x = argument_of(141).eval();
  std::map<std::string, Array> results;
  for (const Array& y : f({x})) results[std::to_string(results.size())] = y;
  results["slope"] = grad([&](const Array& given) {
    Array sum = array(0.0);
    for (const Array& y : f({given})) sum = sum + square(y).sum();
    return sum;
  })(x);
  return results;
}

// WEFT_WRITE_FIXTURE names a new pair of files to write. Those of a release are never written
// again.
TEST_CASE("export: the file of format 1 opens, and gives the values and the gradient that it did") {
  if (const char* name = std::getenv("WEFT_WRITE_FIXTURE")) {
    export_function(name + std::string(".weft"), every_kind, {argument_of(100)},
                    {{}, {{.least = 100}}});
    save_npz(name + std::string(".npz"), results_of(every_kind));
  }
  const Npz expected = load_npz(fixtures / "function1.npz");
  const std::map results = results_of(import_function(fixtures / "function1.weft"));
  REQUIRE(results.size() == expected.size());
  for (const auto& [name, y] : results) {
    CAPTURE(name);
    CHECK(y.shape() == expected.at(name).shape());
    CHECK(allclose(y, expected.at(name), 1e-9, 1e-9));
  }
}

// The rest follows docs/export-format.md.

constexpr std::size_t checksum_at = 8, size_at = 24, version_at = 32, header_bytes = 40;

std::vector<std::string> strings_in(const std::string& file) {
  std::vector<std::string> strings;
  for (std::uint64_t at = header_bytes, length = 0; at < file.size(); at += 8 + length) {
    std::memcpy(&length, &file[at], 8);
    strings.push_back(file.substr(at + 8, length));
  }
  return strings;
}

std::string sealed(const std::vector<std::string>& strings, std::uint64_t version = 1) {
  std::string file = "WEFTFUNC";
  const auto put = [&](std::size_t at, std::uint64_t word) {
    file.resize(std::max(file.size(), at + 8));
    std::memcpy(&file[at], &word, 8);
  };
  put(version_at, version);
  for (const std::string& text : strings) put(file.size(), text.size()), file += text;
  put(size_at, file.size());
  const XXH128_hash_t hash = XXH3_128bits(&file[size_at], file.size() - size_at);
  put(checksum_at, hash.high64), put(checksum_at + 8, hash.low64);
  return file;
}

TEST_CASE("export: a damaged file is an IOError") {
  const std::string intact = read_file(fixtures / "function1.weft");
  REQUIRE(sealed(strings_in(intact)) == intact);
  for (std::size_t at = 0; at < intact.size(); at += at < 64 ? 1 : 997) {
    std::string flipped = intact;
    flipped[at] ^= 4;
    CHECK_THROWS_AS(imported(flipped), IOError);
    CHECK_THROWS_AS(imported(intact.substr(0, at)), IOError);
  }
  CHECK_THROWS_WITH_AS(imported(sealed(strings_in(intact), 2)), doctest::Contains("in format 2"),
                       IOError);
  CHECK_THROWS_WITH_AS(imported(sealed({std::string(100'000, '[')})), doctest::Contains("nested"),
                       IOError);
}

TEST_CASE("export: the reader survives files that are wrong under a right checksum") {
  const std::vector<std::string> intact = strings_in(read_file(fixtures / "function1.weft"));
  const std::vector<std::string> oddities{"-1",
                                          "0",
                                          "1",
                                          "2",
                                          "3",
                                          "33",
                                          "2147483648",
                                          "-9223372036854775808",
                                          "281474976710656",
                                          "1e9",
                                          "null",
                                          "[]",
                                          "\"\""};
  const char* wanted = std::getenv("WEFT_FUZZ_FILES");
  std::mt19937 dice(1);
  int refused = 0, built = 0;
  for (int round = 0; round < (wanted != nullptr ? std::atoi(wanted) : 150); ++round) {
    CAPTURE(round);
    std::vector<std::string> strings = intact;
    std::string& text = strings[dice() % 8 == 0 ? 0 : 1];
    const auto token = [&] {
      const std::size_t start = text.find_first_of(":[,", dice() % (text.size() - 40)) + 1;
      return std::pair(start, text.find_first_of(":,]}", start) - start);
    };
    const auto [start, length] = token();
    const auto [other, other_length] = token();
    text.replace(
        start, length,
        dice() % 2 == 0 ? oddities[dice() % oddities.size()] : text.substr(other, other_length));
    try {
      static_cast<void>(imported(sealed(strings)).result_types({{float64, {141, 4}}}));
      ++built;
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 0);
  CHECK(built > 0);
}

}  // namespace
}  // namespace weft::test
