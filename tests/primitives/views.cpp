// Forms of the primitives that no public call makes.
#include <doctest/doctest.h>

#include <array>

#include <weft/weft.hpp>

#include "engine/graph/primitives.hpp"

namespace weft::test {
namespace {

using Floats = std::vector<float>;

/// The gradient of the view's elements, weighted 1, 2, 3 and so on.
Floats gradient_through(std::vector<primitive::ViewAxis> axes, std::int64_t start, int length) {
  const auto loss = [&](const Array& x) {
    const Array seen = primitive::view(x, axes, std::array{start}).flatten();
    return (seen * arange(1, seen.size() + 1).astype(float32)).sum();
  };
  return grad(loss)(ones({length}, float32)).to_vector<float>();
}

TEST_CASE("a view whose axes walk one axis of its source is differentiated") {
  CHECK(gradient_through({{3, 0, 1}, {2, 0, 1}}, 0, 4) == Floats{1, 5, 9, 6});
  CHECK(gradient_through({{2, 0, 1}, {2, 0, 1}}, 0, 4) == Floats{1, 5, 4, 0});
  CHECK(gradient_through({{2, 0, -1}, {2, 0, 2}}, 1, 4) == Floats{3, 1, 4, 2});
}

}  // namespace
}  // namespace weft::test
