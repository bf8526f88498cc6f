// State as users hold it: in structs, with static parts.
#include <map>

#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

struct Layer {
  Array weights, bias;
};
enum class Activation : std::uint8_t { none, squared };
struct Model {
  std::vector<Layer> layers;
  std::optional<Array> scale;
  Activation activation = Activation::squared;
  std::string name = "model";
};

Model model() { return {{{array(2.0), array(1.0)}, {array(3.0), array(0.0)}}, array(10.0)}; }

Array apply(const Model& m, Array x) {
  for (const Layer& layer : m.layers) x = layer.weights * x + layer.bias;
  return (m.activation == Activation::squared ? x * x : x) * m.scale.value_or(array(1.0));
}

TEST_CASE("a gradient comes back in the struct that it is of") {
  const Model slopes = grad(apply)(model(), array(1.0));
  CHECK(holds(slopes.layers[0].weights, {540}));
  CHECK(holds(slopes.layers[1].bias, {180}));
  CHECK(holds(slopes.scale.value_or(Array()), {81}));
  CHECK(slopes.name == "model");

  const auto swapped = [](const Layer& x) { return std::pair(x.bias * 2, x.weights * 3); };
  const Layer one{array(1.0), array(1.0)};
  CHECK(holds(vjp(swapped, one, std::pair(array(1.0), array(10.0))).second.weights, {30}));
  CHECK(holds(jvp(swapped, one, Layer{array(1.0), array(10.0)}).second.first, {20}));
  CHECK(holds(grad(checkpoint(apply))(model(), array(1.0)).layers[0].weights, {540}));
}

TEST_CASE("loops, branches and vmap take and give structs") {
  const auto train = [](const Array& /*i*/, Model m) {
    m.layers[0].bias += 1;
    return cond(
        m.layers[0].bias > 2, [](Model x) { return x.scale = *x.scale * 2, x; },
        [](const Model& x) { return x; }, m);
  };
  const Model last = fori_loop(0, 3, train, model());
  CHECK(holds(last.layers[0].bias, {4}));
  CHECK(holds(last.scale.value_or(Array()), {40}));
  CHECK(holds(vmap([](const Layer& x) { return Layer{x.bias, x.weights + x.bias}; })(
                  Layer{arange(2), arange(2) * 10})
                  .bias,
              {0, 11}));

  const auto renames = [](const Array& /*i*/, Model m) { return m.name = "other", m; };
  CHECK_THROWS_AS(static_cast<void>(fori_loop(0, 3, renames, model())), ValueError);
}

TEST_CASE("compile traces again for each static value") {
  int traces = 0;
  const auto run = compile([&](const Model& m, const Shape& shape, int count, Operand x) {
    ++traces;
    return Layer{full(shape, apply(m, x + array(0.0)), float64), arange(count)};
  });
  Model m = model();
  CHECK(holds(run(m, Static(Shape{2}), Static(3), 1.0).weights, {810, 810}));
  CHECK(holds(run(m, Static(Shape{2}), Static(3), 0.0).weights, {90, 90}));
  CHECK(traces == 1);
  CHECK(holds(run(m, Static(Shape{2}), Static(1), 1.0).bias, {0}));
  m.activation = Activation::none, m.scale.reset();
  CHECK(holds(run(m, Static(Shape{1}), Static(1), 1.0).weights, {9}));
  CHECK(traces == 3);
}

TEST_CASE("other arguments of a gradient are passed as they are") {
  struct WithCArray {
    Array x;
    double factors[2];  // NOLINT(modernize-avoid-c-arrays)
  };
  struct WithBase : Layer {
    int more;
  };
  struct WithReference {
    const Array& x;
  };
  struct WithMap {
    Array x;
    std::map<int, int> names;
  };
  const Array two = array(2.0);
  const auto f = [](const Array& x, const WithCArray& a, const WithBase& b, const WithReference& c,
                    const WithMap& d) { return x * a.factors[1] * b.bias * c.x * d.x; };
  CHECK(holds(grad(f)(two, WithCArray{two, {1, 3}}, WithBase{{two, two}, 0}, WithReference{two},
                      WithMap{two, {}}),
              {24}));
}

}  // namespace
}  // namespace weft::test
