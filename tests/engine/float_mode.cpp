// The host's rounding mode, flushing and traps change nothing that Weft does.
#include <cfenv>
#include <cmath>
#include <limits>
#include <random>

#include "target/host.hpp"
#include "tests/child_process.hpp"
#include "tests/engine/errors.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

template <class T>
std::string bits(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}
std::string bits(const Array& x) { return fmt::to_string(x.dtype()) + bits(x.to_vector<double>()); }

/// Calls `work` in each mode, and then in the default one, so that plans are made in the first.
/// Where all traps are on, any arithmetic in the host's mode that is not exact ends the child.
bool ignores_mode(const std::function<std::string()>& work) {
  using Registers = host::FloatRegisters;
  constexpr unsigned x86_denormal_mask = 0x100;
  for (const bool traps : {false, true}) {
    for (const int rounding : {FE_UPWARD, FE_DOWNWARD}) {
      const bool same = holds_in_child([&] {
        std::fesetenv(FE_DFL_ENV);
        std::fesetround(rounding);
        if (traps) feenableexcept(FE_ALL_EXCEPT);
        Registers mode = Registers::read();
        // Most Arm processors cannot trap, and ignore the request.
        mode.mode = traps ? mode.mode & ~x86_denormal_mask : mode.mode | Registers::flush_to_zero;
        mode.write();
        const std::string result = work();
        const bool kept = Registers::read() == mode && std::fegetround() == rounding;
        std::fesetenv(FE_DFL_ENV);
        return kept && result == work();
      });
      if (!same) return false;
    }
  }
  return true;
}

TEST_CASE_FIXTURE(OnCpu, "the host's floating-point mode changes no plan or schedule") {
  const Array x = uniform({37, 1013});
  const auto f = [](const Array& a) {
    return (concatenate({a.exp(), a(slice(0, 7)) / 3}).cumsum(0) - a.mean(0)).sum(1);
  };
  CHECK(ignores_mode([&] { return explain({f(x)}) + to_dot({f(x)}); }));
  CHECK(ignores_mode([&] { return bits(f(x)); }));
  CHECK(ignores_mode([&] { return bits(compile(f)(x)); }));
  CHECK(ignores_mode([&] { return bits(grad([&](const Array& a) { return f(a).sum(); })(x)); }));
  CHECK(ignores_mode([&] { return bits(matmul(x, x.transpose())); }));
}

TEST_CASE_FIXTURE(OnCpu, "the host's floating-point mode changes no conversion") {
  constexpr int64_t odd = (int64_t{1} << 60) + 1;
  const Array one = array({1.F}), reals = array({0.1, -0.1, 1e-40, 1e300, 2.5, nan});
  CHECK(ignores_mode([&] { return bits(reals.to_vector<float>()); }));
  CHECK(ignores_mode([&] { return bits(reals.to_vector<int64_t>()); }));
  CHECK(ignores_mode([&] { return bits(array({odd, -odd})); }));
  CHECK(ignores_mode([&] { return bits(array({0.1, 1e-40}, float32)); }));
  CHECK(ignores_mode([&] { return bits(array({0.1L, -0.1L})); }));
  CHECK(ignores_mode([&] { return bits(one * 0.1) + bits(one * odd) + bits(one * 1e-40F); }));
  CHECK(ignores_mode([&] { return bits(full({}, 0.1L, float64)) + bits(full({}, 2.5, int8)); }));
  CHECK(ignores_mode([&] { return error_of([] { return full({}, nan, int8); }); }));
  CHECK(ignores_mode([&] { return fmt::format("{} {}", reals, array(0.1, float16)); }));
}

TEST_CASE_FIXTURE(OnCpu, "the host's floating-point mode changes no use of a number") {
  const Array x = array({0.F, 1.F, 3.F});
  CHECK(
      ignores_mode([&] { return bits(arange(0.1, 1.0, 0.3)) + bits(arange(0, 1e-310, 3e-311)); }));
  CHECK(ignores_mode([&] { return bits(linspace(0.1, 1, 8, float64)); }));
  CHECK(ignores_mode([&] { return bits(searchsorted(x, 1e-310)); }));
  CHECK(ignores_mode([&] { return bits(x.index_add(0, array({0}), 1, 1e-310)); }));
  CHECK(ignores_mode([&] { return bits(x.pow(nan)) + bits(x.pow(1e-310)); }));
  CHECK(ignores_mode([&] { return bits(x.var({}, {}, -(int64_t{1} << 60) - 1)); }));
  CHECK(ignores_mode([&] { return bits(random::normal(random::key(1), {5}, float32)); }));
  CHECK(ignores_mode(
      [&] { return error_of([] { return random::bernoulli(random::key(1), -1e-310, {}); }); }));
}

TEST_CASE("a long double becomes the nearest double") {
  using Limits = std::numeric_limits<long double>;
  std::vector<long double> values{0, Limits::infinity(), Limits::quiet_NaN(), Limits::max(),
                                  Limits::denorm_min()};
  std::mt19937_64 random(1);
  for (int exponent = -1145; exponent < 965; ++exponent) {
    const std::uint64_t digits = random() | std::uint64_t{1} << 63, tie = digits >> 11 << 11 | 1024;
    for (const std::uint64_t significand : {digits, tie, ~std::uint64_t{0}, std::uint64_t{1} << 63})
      values.push_back(std::ldexp(static_cast<long double>(significand), exponent));
  }
  for (std::size_t k = values.size(); k-- > 0;) values.push_back(-values[k]);
  const bool same =
      bits(array(values).to_vector<double>()) == bits(Values(values.begin(), values.end()));
  CHECK(same);
}

}  // namespace
}  // namespace weft::test
