// Programs that once went wrong, most of them found by the fuzzer.
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

TEST_CASE("a sum may read a scan that runs in tiles") {
  constexpr int64_t n = 200'000;
  const Array x = ones({n}, float64).eval();
  CHECK(holds((x.cumsum() - x).sum(), {n * (n - 1) / 2.0}));
}

TEST_CASE("a selection from one element may be evaluated along with what reads it") {
  const Array picked = array({5})[array({true})];
  const Array negated = -picked;
  eval(picked, negated);
  CHECK(holds(negated, {-5}));
}

}  // namespace
}  // namespace weft::test
