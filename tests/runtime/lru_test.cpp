#include "runtime/cache/lru.hpp"

#include <doctest/doctest.h>

namespace weft::runtime {
namespace {

TEST_CASE("a cache in memory evicts by recency and weight, among equal hashes too") {
  Lru<int> cache(3);
  const auto has = [&](int x) {
    return cache.find([x] { return x % 2; }, [x](int y) { return x == y; }) != nullptr;
  };
  for (const int x : {1, 2, 3}) CHECK(cache.add(x % 2, x).empty());
  CHECK(has(1));
  CHECK(cache.add(1, 5, 2).size() == 2);
  CHECK((has(1) && has(5) && !has(2) && !has(3)));
  CHECK(cache.add(0, 4, 100).size() == 2);
  CHECK(has(4));
}

}  // namespace
}  // namespace weft::runtime
