// Runs the cases of cases.txt, one subcase for each operation. To run only `cumsum`'s:
//
//     weft_tests --test-case='*NumPy' --subcase=cumsum
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "tests/engine/dtypes.hpp"
#include "tests/engine/errors.hpp"
#include "tests/numpy/calls.hpp"
#include "tests/numpy/case_file.hpp"

namespace weft::test {
namespace {

// What is wrong with a result. Empty if nothing is.
using Fault = std::string;

class FloatFormat {
 public:
  explicit FloatFormat(DType dtype)
      : fraction_bits_(dtype == float16    ? 10
                       : dtype == bfloat16 ? 7
                       : dtype == float32  ? 23
                                           : 52),
        exponent_bits_(8 * itemsize(dtype) - 1 - fraction_bits_) {}

  double decode(std::uint64_t bits) const {
    const std::uint64_t one = std::uint64_t{1} << fraction_bits_;
    const int all_ones = (1 << exponent_bits_) - 1;
    const int exponent = static_cast<int>(bits >> fraction_bits_) & all_ones;
    const double sign = bits >> (fraction_bits_ + exponent_bits_) ? -1 : 1;
    if (exponent == all_ones) return bits % one ? std::nan("") : sign * HUGE_VAL;
    const auto significand = static_cast<double>(bits % one + (exponent ? one : 0));
    return sign * std::ldexp(significand, std::max(exponent, 1) - bias() - fraction_bits_);
  }

  double ulp(double value) const {
    return std::ldexp(1.0, std::max(std::ilogb(value), 1 - bias()) - fraction_bits_);
  }

 private:
  int bias() const { return (1 << (exponent_bits_ - 1)) - 1; }

  int fraction_bits_;
  int exponent_bits_;
};

Fault compare_floats(const Array& result, const Literal& expected, const std::string& rule) {
  const FloatFormat format(expected.dtype);
  const bool bounded = rule.starts_with("within");
  const auto bounds = bounded ? items_between(rule, '{', '}') : std::vector<std::string>();
  const std::vector<double> values = result.to_vector<double>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double got = values[i];
    const double want = format.decode(expected.bits[i]);
    double tolerance = 0;
    if (bounded) tolerance = std::strtod(bounds[i % bounds.size()].c_str(), nullptr);
    if (rule == "4ulp" && std::isfinite(want)) tolerance = 4 * format.ulp(want);

    bool right = std::abs(got - want) <= tolerance || (std::isnan(got) && std::isnan(want));
    if (got == want)
      right = bounded || rule == "any_zero" || std::signbit(got) == std::signbit(want);
    if (!right) return fmt::format("element {} is {}, not {} (+-{})", i, got, want, tolerance);
  }
  return {};
}

template <class Integer>
Fault compare_integers(const Array& result, const Literal& expected) {
  const std::vector<Integer> values = result.to_vector<Integer>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto want = static_cast<Integer>(expected.bits[i]);
    if (values[i] != want) return fmt::format("element {} is {}, not {}", i, values[i], want);
  }
  return {};
}

Fault compare(const Array& result, const Literal& expected, const std::string& rule) {
  if (result.dtype() != expected.dtype || result.shape() != expected.shape) {
    return fmt::format("gives {} {}, not {} {}", result.dtype(), result.shape(), expected.dtype,
                       expected.shape);
  }
  if (is_floating(expected.dtype)) return compare_floats(result, expected, rule);
  if (expected.dtype == uint64) return compare_integers<std::uint64_t>(result, expected);
  return compare_integers<std::int64_t>(result, expected);
}

Fault run(const std::string& op, const Case& test) {
  const std::string& rule = test.outcome.at(0);
  const bool must_throw = rule.ends_with("Error");
  try {
    const Arrays results = call(op, test.arguments);
    eval(results);
    if (must_throw) return "does not throw " + rule;
    if (results.size() + 1 != test.outcome.size()) {
      return fmt::format("gives {} arrays, not {}", results.size(), test.outcome.size() - 1);
    }
    for (std::size_t k = 0; k < results.size(); ++k) {
      Fault fault = compare(results[k], Literal(test.outcome[k + 1]), rule);
      if (!fault.empty()) return results.size() > 1 ? fmt::format("[{}] {}", k, fault) : fault;
    }
    return {};
  } catch (const std::exception& error) {
    if (rule.find(type_of(error)) != std::string::npos) return {};
    return fmt::format("throws {} ({}){}", type_of(error), error.what(),
                       must_throw ? ", not " + rule : "");
  }
}

TEST_CASE("every operation agrees with NumPy") {
  for (const auto& [op, cases] : numpy_cases()) {
    SUBCASE(op.c_str()) {
      for (const Case& test : cases) {
        const Fault fault = run(op, test);
        CHECK_MESSAGE(fault.empty(),
                      fmt::format("cases.txt:{}: {}: {}", test.line, test.call, fault));
      }
    }
  }
}

TEST_CASE("the case file is whole") {
  std::size_t count = 0;
  for (const auto& [op, cases] : numpy_cases()) count += cases.size();
  CHECK(count >= 5000);
}

}  // namespace
}  // namespace weft::test
