// Stencils that are too large for the cache take several steps on each block, with the same bits.
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

constexpr Slice inner = slice(1, -1), before = slice({}, -2), after = slice(2, {});

void check_against_single_steps(const std::function<Arrays(const Array&, Arrays)>& step,
                                const Arrays& first) {
  Arrays expected = first;
  int done = 0;
  for (const int steps : {2, 7, 20}) {
    for (; done < steps; ++done) eval(expected = step(array(done), expected));
    for (const int count : {1, 2, 3}) {
      INFO(steps, " steps on ", count, " threads");
      const ScopedThreads threads(count);
      const Arrays got = fori_loop(0, steps, step, first);
      eval(got);
      for (std::size_t k = 0; k < got.size(); ++k)
        CHECK((got[k] == expected[k]).all().item<bool>());
    }
  }
}

TEST_CASE_FIXTURE(OnCpu, "a long stencil has the bits of its single steps") {
  const Array u = uniform({1'300'003});
  const auto reach = [&](int cells) {
    const Slice middle = slice(cells, -cells);
    check_against_single_steps(
        [&](const Array& /*i*/, const Arrays& s) {
          return Arrays{s[0].at(middle).set(0.7 * s[0](slice({}, -2 * cells)) +
                                            0.2 * s[0](slice(2 * cells, {})))};
        },
        {u});
  };
  reach(1);
  reach(9000);
  // These read far from what they write.
  for (const auto far :
       {+[](const Array& x) { return roll(x, 1); }, +[](const Array& x) { return flip(x); },
        +[](const Array& x) { return x[-1]; }, +[](const Array& x) { return x.mean(); }}) {
    check_against_single_steps(
        [&](const Array& /*i*/, const Arrays& s) { return Arrays{0.5 * s[0] + 0.4 * far(s[0])}; },
        {u});
  }
}

TEST_CASE_FIXTURE(OnCpu, "fields that update each other have the bits of their single steps") {
  const Array source = uniform({1001, 703}, 2);
  const auto step = [&](const Array& i, Arrays s) {
    Array &e = s[0], &h = s[1];
    e = e.at(0).set(i.astype(float32));
    e = e.at(inner, inner).add(0.3 * (h(after, inner) - h(inner, before)) + source(inner, inner));
    e = e.at(-1).set(e[-2]);
    h = h.at(inner, inner).add(0.3 * (e(before, inner) - e(inner, after)));
    h = h.at(slice(), 0).set(h(slice(), 1));
    std::swap(s[1], s[2]);
    return s;
  };
  check_against_single_steps(step, {uniform({1001, 703}), uniform({1001, 703}, 1), source});
}

}  // namespace
}  // namespace weft::test
