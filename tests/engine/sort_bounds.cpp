// With WEFT_GUARD=back, a sort that touches memory past its result crashes here.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include <weft/weft.hpp>

namespace weft::test {
namespace {

TEST_CASE_TEMPLATE("a long sort of few different values stays inside its result", T, float,
                   std::int64_t) {
  for (const int size : {32'768, 32'771}) {
    for (const int kinds : {2, 200}) {
      std::vector<T> values(size);
      for (int i = 0; i < size; ++i) values[i] = static_cast<T>((size - i) * 7 % kinds);
      const std::vector<T> sorted = array(values).sort().template to_vector<T>();
      std::ranges::sort(values);
      CHECK(sorted == values);
    }
  }
}

}  // namespace
}  // namespace weft::test
