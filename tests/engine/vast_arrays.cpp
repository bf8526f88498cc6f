// Arrays whose positions do not fit 32 bits. They need gigabytes, so they run only on request.
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

constexpr int64_t past_31_bits = (int64_t{1} << 31) + 100, past_32_bits = (int64_t{1} << 32) + 100;

/// Zeros, but for 1 at position 5 and 2 at the end. Cut to 32 bits, the end would be position 99.
Array marked(int64_t n) {
  return zeros({n}, uint8).at(array({n - 1, int64_t{5}, n - 1})).add(1).eval();
}

Values positions(std::initializer_list<int64_t> list) { return {list.begin(), list.end()}; }

TEST_SUITE("long" * doctest::skip()) {
  TEST_CASE("offsets may pass 2^32") {
    const Array sums = array(1, uint8).broadcast_to({65'537, 65'536}).cumsum(1, uint8).eval();
    for (const int row : {0, 32'768, 65'535, 65'536}) {
      for (const int column : {0, 254, 255, 40'000, 65'535}) {
        CHECK(sums(row, column).item<int>() == (column + 1) % 256);
      }
    }
    CHECK(count_nonzero(sums).item<int64_t>() == int64_t{65'537} * (65'536 - 256));
  }

  TEST_CASE("gathers and index_add pass 2^31 and 2^32") {
    for (const int64_t n : {past_31_bits, past_32_bits}) {
      Array x = marked(n);
      CHECK(holds(x[array<int64_t>({n - 1, 99, 5, -1, 5 - n})], {2, 0, 1, 2, 1}));
      CHECK(holds(x[array({-1, -2, 5})], {2, 0, 1}));
      CHECK(holds(x[n - 1 - arange(n)].argmin(), {1}));
      CHECK_THROWS_AS(x[array({n})].eval(), IndexError);

      x = x.index_add(0, array({n - 2, n - 1}), array({3, 4}, uint8), 2);
      CHECK(holds(x[array<int64_t>({98, 99, -2, -1})], {0, 0, 6, 10}));
      // As many updates as elements, and then whole rows.
      const Array bins = zeros({2}, int64).index_add(0, (arange(n) == n - 1).astype(int8), x);
      CHECK(holds(bins, {7, 10}));
      x = x.reshape({n / 4, 4}).index_add(0, array({-1}), 1).flatten();
      CHECK(holds(x[slice(-5, {})], {0, 1, 1, 7, 11}));
    }
  }

  TEST_CASE("masks pass 2^31 and 2^32") {
    for (const int64_t n : {past_31_bits, past_32_bits}) {
      const Array x = marked(n);
      CHECK(holds(nonzero(x)[0], positions({5, n - 1})));
      CHECK(holds(x[x > 0], {1, 2}));
      CHECK(holds(x.argmax(), positions({n - 1})));
      const Array most = x[x != 1].eval();
      CHECK(most.size() == n - 1);
      CHECK(holds(nonzero(most)[0], positions({n - 2})));
    }
  }

  TEST_CASE("insert passes 2^31 and 2^32") {
    for (const int64_t n : {past_31_bits, past_32_bits}) {
      const Array longer = insert(marked(n), array({n - 1, int64_t{0}}), array({8, 9})).eval();
      CHECK(holds(nonzero(longer)[0], positions({0, 6, n, n + 1})));
      CHECK(holds(longer[longer > 0], {9, 1, 8, 2}));
    }
  }

  TEST_CASE("cumsum passes 2^31 and 2^32") {
    for (const int64_t n : {past_31_bits, past_32_bits}) {
      const Array sums = (marked(n) + 1).cumsum(0, uint8).eval();
      const Array expected = (arange(n) + 1 + (arange(n) >= 5)).astype(uint8);
      CHECK(holds(nonzero(sums != expected)[0], positions({n - 1})));
      CHECK(sums[-1].item<int>() == (n + 3) % 256);
    }
  }
}

}  // namespace
}  // namespace weft::test
