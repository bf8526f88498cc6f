// An array has one value: at any thread count, and in any company.
#include "tests/engine/deterministic.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

// Operations whose bits depend on the order in which they add. Each takes a matrix.
struct Summation {
  const char* name;
  Array (*of)(const Array&);
};

Array scattered(const Array& x, int64_t extent) {
  const Array places = (arange(x.size()) * 7919 % extent).reshape(x.shape());
  return zeros({extent}, x.dtype()).at(places).add(x);
}

const std::vector<Summation> summations{
    {"sum", [](const Array& x) { return x.sum(); }},
    {"sum of columns", [](const Array& x) { return x.sum(0); }},
    {"sum of rows", [](const Array& x) { return x.sum(1); }},
    {"variance of rows", [](const Array& x) { return x.var(1); }},
    {"softmax", [](const Array& x) { return softmax(x); }},
    {"cumsum", [](const Array& x) { return x.cumsum(); }},
    {"cumsum of columns", [](const Array& x) { return x.cumsum(0); }},
    {"cumsum of rows", [](const Array& x) { return x.cumsum(1); }},
    {"scatter to a small target", [](const Array& x) { return scattered(x, 100); }},
    {"scatter to a large target", [](const Array& x) { return scattered(x, 20'011); }},
};

const std::vector<Shape> shapes{{37, 19}, {301, 1003}, {50'001, 3}, {2, 140'001}};

TEST_CASE_FIXTURE(Deterministic, "bits do not depend on the number of threads") {
  for (const Shape& shape : shapes) {
    const Array x = uniform(shape);
    for (const Summation& summation : summations) {
      INFO(fmt::format("{} of {}", summation.name, shape));
      Arrays results;
      for (const int threads : {1, 2, 5}) {
        const ScopedThreads scope(threads);
        results.push_back(summation.of(x).eval());
      }
      CHECK(identical(results[0], results[1]));
      CHECK(identical(results[0], results[2]));
    }
  }
}

TEST_CASE_FIXTURE(Deterministic, "bits do not depend on what a sum is fused with") {
  for (const Shape& shape : shapes) {
    const Array x = uniform(shape);
    const Array bytes = (x * 100).astype(int8).eval();
    const Array stored = (x * 3 + bytes).eval();
    for (const Summation& summation : summations) {
      INFO(fmt::format("{} of {}", summation.name, shape));
      const Array alone = summation.of(stored).eval();
      CHECK(identical(summation.of(x * 3 + bytes), alone));
      CHECK(identical(summation.of(stored).astype(float64) * 2, alone.astype(float64) * 2));

      const Array in_company = summation.of(stored);
      eval(in_company, stored.max(), stored.argmin(0), stored.astype(float64).sum(1));
      CHECK(identical(in_company, alone));
    }
  }
}

TEST_CASE_FIXTURE(Deterministic, "bits do not depend on whether a view was copied first") {
  for (const Shape& shape : shapes) {
    const Array x = uniform({shape[1], shape[0]});
    const Array copied = x.transpose().copy();
    for (const Summation& summation : summations) {
      INFO(fmt::format("{} of {}", summation.name, shape));
      CHECK(identical(summation.of(x.transpose()), summation.of(copied)));
    }
  }
}

TEST_CASE_FIXTURE(Deterministic, "a held sum has the value that its consumers saw") {
  for (const Shape& shape : shapes) {
    const Array x = uniform(shape);
    for (const Summation& summation : summations) {
      INFO(fmt::format("{} of {}", summation.name, shape));
      const Array held = summation.of(x);
      const Array last = held.flatten()[-1].eval();
      const Array greatest = held.max().eval();
      held.eval();
      CHECK(identical(last, held.flatten()[-1]));
      CHECK(identical(greatest, held.max()));
    }
  }
}

TEST_CASE("fusion never changes an elementwise result") {
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    CAPTURE(dtype);
    const Array x = uniform({1003}, 0, dtype);
    const Array y = uniform({1003}, 1, dtype);
    const auto formula = [&](Array (*step)(const Array&)) {
      const Array quotient = step(step(step(x * y) + x) / step(y + 3));
      return step(step(step(step(quotient.exp()) - 1).sqrt()).tanh()) / 7;
    };
    CHECK(identical(formula([](const Array& a) { return a; }),
                    formula([](const Array& a) { return a.eval(); })));
  }
}

TEST_CASE("a function gives one value in a vector, in a tail and alone") {
  const Array x = (uniform({67}) * 20).eval();
  for (Array (*function)(const Array&) : {exp, log, sin, tanh, erf, sigmoid, atan, log1p}) {
    const Array together = function(x).eval();
    CHECK(identical(function(x.flip().copy()).eval().flip(), together));
    CHECK(identical(function(x[66].copy()), together[66]));
  }
}

TEST_CASE("arithmetic is neither contracted nor regrouped") {
  const Array x = array({1 + 0x1p-12f});
  CHECK(holds(x * x - (1 + 0x1p-11f), {0}));  // a fused multiply-add gives 2^-24
  CHECK(holds((x + 1e8f) - 1e8f, {0}));
  CHECK(holds(x.astype(float16).astype(float32), {1}));
  CHECK(holds(array({2048}, float16) + 1 + 1, {2048}));
  CHECK(holds(array({5.0f}) / 3, {5.0f / 3}));  // times a third is one ulp more
}

}  // namespace
}  // namespace weft::test
