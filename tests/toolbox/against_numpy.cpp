// The cases that make_cases.py wrote: their values, and the same calls under each transform.
// WEFT_TOOLBOX_STRIDE=n takes only every nth case.
#include <fstream>
#include <random>
#include <sstream>

#include <doctest/doctest.h>

#include "tests/data_file.hpp"
#include "tests/toolbox/calls.hpp"
#include "tests/toolbox/compare.hpp"

namespace weft::test {
namespace {

struct Case {
  Arrays operator()(const Arrays& x) const { return call(name, x, parameters); }

  bool is_narrow() const {
    return std::ranges::any_of(
        inputs, [](const Array& x) { return detail::real_dtype(x.dtype()) == float32; });
  }

  std::string name;
  Parameters parameters;
  Arrays inputs, outputs;
};

Array read_array(std::istream& words) {
  std::string word;
  int rank = 0;
  words >> word >> rank;
  DType dtype = bool_;
  while (detail::name_of(dtype) != word) dtype = DType(int(dtype) + 1);
  Shape shape;
  std::size_t size = 1;
  for (std::int64_t extent = 0; rank-- > 0; size *= extent)
    words >> extent, shape.push_back(extent);
  const auto next = [&] { return words >> word, std::stod(word); };
  std::vector<Z> values(size);
  for (Z& z : values) z.real(next()), z.imag(detail::is_complex(dtype) ? next() : 0);
  return array_of(values, shape, dtype);
}

void for_each_case(const std::function<void(const Case&)>& check) {
  const char* setting = std::getenv("WEFT_TOOLBOX_STRIDE");
  const int stride = setting != nullptr ? std::stoi(setting) : 1;
  std::ifstream file(data_file("toolbox/cases.txt"));
  int number = 0;
  for (std::string line; std::getline(file, line);) {
    if (++number % stride != 0) continue;
    std::istringstream words(line);
    Case own;
    words >> own.name;
    for (std::string word; words >> word;) {
      if (word == "<" || word == ">") {
        (word == "<" ? own.inputs : own.outputs).push_back(read_array(words));
      } else {
        own.parameters.push_back(std::stoi(word));
      }
    }
    INFO("line ", number, ": ", line.substr(0, 60));
    CHECK_NOTHROW(check(own));
  }
  REQUIRE(number > 500);
}

void check_close(const Arrays& found, const Arrays& wanted, double tolerance) {
  REQUIRE(found.size() == wanted.size());
  eval(found);
  for (std::size_t k = 0; k < found.size(); ++k) {
    INFO("result ", k);
    CHECK(found[k].dtype() == wanted[k].dtype());
    CHECK(error_of(found[k], wanted[k]) <= tolerance);
  }
}

Arrays inexact_among(Arrays arrays) {
  std::erase_if(arrays, [](const Array& x) { return !detail::is_inexact(x.dtype()); });
  return arrays;
}

/// `a + factor * b`, on the host.
Arrays moved(Arrays a, double factor, const Arrays& b) {
  for (std::size_t k = 0; k < a.size(); ++k) {
    std::vector<Z> sum = numbers_in(a[k]);
    for (std::size_t i = 0; const Z z : numbers_in(b[k])) sum[i++] += factor * z;
    a[k] = array_of(sum, a[k].shape(), a[k].dtype());
  }
  return a;
}

Arrays random_like(Arrays arrays, unsigned seed) {
  std::mt19937 bits(seed);
  for (Array& x : arrays) {
    std::vector<Z> values(x.size());
    for (Z& z : values) z.real(bits() * 0x1p-31 - 1), z.imag(bits() * 0x1p-31 - 1);
    x = array_of(values, x.shape(), x.dtype());
  }
  return arrays;
}

/// The real inner product, in which a gradient points uphill.
double inner(const Arrays& a, const Arrays& b) {
  double sum = 0;
  for (std::size_t k = 0; k < a.size(); ++k) {
    const std::vector<Z> first = numbers_in(a[k]), second = numbers_in(b[k]);
    for (std::size_t i = 0; i < first.size(); ++i)
      sum += std::real(std::conj(first[i]) * second[i]);
  }
  return sum;
}

/// Holds `jvp` to central differences and `vjp` to be its adjoint.
void check_derivatives(const Function& f, const Arrays& x) {
  constexpr double step = 1e-6;
  const Arrays direction = random_like(x, 1);
  const auto [values, slopes] = jvp(f, x, direction);
  eval(slopes);
  const Arrays rise = moved(f(moved(x, step, direction)), -1, f(moved(x, -step, direction)));
  Arrays weights = random_like(values, 2);
  for (std::size_t k = 0; k < rise.size(); ++k) {
    INFO("result ", k);
    const Array counts = isfinite(values[k]);
    CHECK(error_of(where(counts, slopes[k], 0), where(counts, rise[k] / (2 * step), 0)) < 2e-5);
  }
  if (std::ranges::any_of(values, [](const Array& y) { return any(isnan(y)).item<bool>(); }))
    return;
  CHECK(inner(vjp(f, x, weights).second, direction) ==
        doctest::Approx(inner(weights, slopes)).epsilon(1e-9));
}

TEST_CASE("toolbox: values are NumPy's") {
  for_each_case([](const Case& own) {
    check_close(own(own.inputs), own.outputs, own.is_narrow() ? 3e-5 : 1e-10);
  });
}

TEST_CASE("toolbox transforms: compile, vmap and scan change nothing") {
  for_each_case([](const Case& own) {
    if (own.name == "unique" || own.inputs.empty() || own.is_narrow())
      return;  // which waits for a length
    check_close(compile(own)(own.inputs), own.outputs, 1e-10);
    // Only the first operand is mapped, or else only the last.
    const std::size_t which = own.inputs[0].size() % 2 == 0 ? 0 : own.inputs.size() - 1;
    const auto f = [&](const Array& x) {
      Arrays inputs = own.inputs;
      inputs[which] = x;
      return own(inputs);
    };
    const Array &x = own.inputs[which], other = detail::is_inexact(x.dtype()) ? x * 0.75 : flip(x),
                rows = stack({x, other}).eval();
    Arrays wanted = f(other.eval());
    for (std::size_t k = 0; k < wanted.size(); ++k) wanted[k] = stack({own.outputs[k], wanted[k]});
    check_close(vmap(f)(rows), wanted, 1e-10);
    check_close(
        scan([&](const Array& none, const Array& row) { return std::pair(none, f(row)); }, 0, rows)
            .second,
        wanted, 1e-10);
  });
}

TEST_CASE("toolbox transforms: first and second derivatives") {
  for_each_case([](const Case& own) {
    const Arrays x = inexact_among(own.inputs);
    if (x.empty() || own.is_narrow() ||
        x.size() != own.inputs.size() - (own.name == "segments" || own.name == "indexing"))
      return;
    const Function f = [&](Arrays given) {
      given.insert(given.end(), own.inputs.begin() + std::ssize(x), own.inputs.end());
      return inexact_among(own(given));
    };
    const Arrays y = f(x), weights = random_like(y, 3);
    if (y.empty()) return;
    check_derivatives(f, x);
    INFO("of the gradient");
    check_derivatives([&](const Arrays& given) { return vjp(f, given, weights).second; }, x);
  });
}

}  // namespace
}  // namespace weft::test
