// What can be seen of a CUDA kernel's speed without a GPU: its launches, its scratch and its PTX.
#include <doctest/doctest.h>

#include <array>
#include <optional>
#include <string>

#include <weft/error.hpp>

#include "codegen/cuda/generate.hpp"
#include "runtime/cuda/nvrtc.hpp"

namespace weft::codegen::cuda {
namespace {

using ir::Combine;
using ir::Extents;
using ir::NodeId;
using ir::Op;
using ir::Primitive;

/// A graph whose last node is wanted.
class Formula {
 public:
  NodeId input(const Extents& shape, DType dtype = float32) {
    return graph_.add({Primitive::input, dtype, shape});
  }
  NodeId apply(Op op, const std::vector<NodeId>& operands) {
    const ir::Node& first = graph_[operands[0]];
    return graph_.add({Primitive::elementwise, first.dtype, first.shape, operands, {}, op});
  }
  NodeId transpose(NodeId x) {
    const Extents shape{graph_[x].shape[1], graph_[x].shape[0]};
    return graph_.add({Primitive::view, graph_[x].dtype, shape, {x}, {1, 1, 0, 1, 0, 0}});
  }
  NodeId reduce(Combine combine, NodeId x, int axis) {
    Extents shape = graph_[x].shape;
    shape[axis] = 1;
    return graph_.add(
        {Primitive::reduce, graph_[x].dtype, shape, {x}, {1 << axis}, Op::cast, combine});
  }
  NodeId cumsum(NodeId x, int axis) {
    return graph_.add({Primitive::scan, graph_[x].dtype, graph_[x].shape, {x}, {axis}});
  }
  NodeId scatter(Combine combine, std::int64_t size, std::int64_t updates) {
    const NodeId target = input({size}), values = input({updates}), at = input({updates}, int64);
    return graph_.add(
        {Primitive::scatter, float32, {size}, {target, values, at}, {updates}, Op::cast, combine});
  }

  std::string source(Options options = {}) const {
    return generate(std::get<ir::Kernel>(last_step().work), options);
  }
  Schedule launches(Options options = {}) const {
    const ir::Step step = last_step();
    return schedule(std::get<ir::Kernel>(step.work), step.sizes, options);
  }

 private:
  ir::Step last_step() const {
    ir::Graph graph = graph_;
    graph.nodes.back().standing.wanted = true;
    return ir::make_plan(graph, ir::Specialisation::by_shape).steps.back();
  }

  ir::Graph graph_;
};

Formula sum_of_two(std::int64_t length, DType dtype = float32) {
  Formula f;
  f.apply(Op::add, {f.input({length}, dtype), f.input({length}, dtype)});
  return f;
}

Formula softmax(const Extents& shape) {
  Formula f;
  const NodeId x = f.input(shape);
  const NodeId powers =
      f.apply(Op::exp, {f.apply(Op::subtract, {x, f.reduce(Combine::max, x, 1)})});
  f.apply(Op::divide, {powers, f.reduce(Combine::add, powers, 1)});
  return f;
}

Formula sum(const Extents& shape, int axis) {
  Formula f;
  f.reduce(Combine::add, f.input(shape), axis);
  return f;
}

Formula cumsum(const Extents& shape, int axis, DType dtype = float32) {
  Formula f;
  f.cumsum(f.input(shape, dtype), axis);
  return f;
}

Formula scatter(Combine combine, std::int64_t size, std::int64_t updates) {
  Formula f;
  f.scatter(combine, size, updates);
  return f;
}

int occurrences(const std::string& text, std::string_view part) {
  int count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

std::optional<std::string> ptx_of(const Formula& formula) try {
  // For a GPU that is newer than itself, NVRTC gives PTX.
  const auto [image, log] = runtime::cuda::compile(formula.source(), {"a GPU", 9990, 99000});
  REQUIRE_MESSAGE(!image.empty(), log);
  return std::string(reinterpret_cast<const char*>(image.data()), image.size());
} catch (const DeviceError& error) {
  MESSAGE("skipped: ", std::string(error.what()));
  return {};
}

TEST_CASE("a CUDA source serves many sizes, and has only the library parts that it uses") {
  CHECK(sum_of_two(1000).source() == sum_of_two(77'777).source());
  CHECK(sum({1 << 20}, 0).source() == sum({3 << 24}, 0).source());
  CHECK(occurrences(sum_of_two(1000).source(), "_sync") == 0);
  CHECK(generate(ir::Sort{float32, 1, 10, true}) == generate(ir::Sort{float32, 70, 9999, true}));
}

TEST_CASE("maps, rows and scans take one CUDA launch") {
  for (const Formula& formula :
       {sum_of_two(1 << 24), softmax({4096, 1024}), softmax({4096, 10}), sum({4096, 100}, 1),
        cumsum({4096, 4096}, 0), cumsum({4096, 4096}, 1), cumsum({1 << 24}, 0)}) {
    CHECK(formula.launches().launches.size() == 1);
  }
}

TEST_CASE("a long reduction with few results still fills a GPU") {
  for (const Formula& formula :
       {sum({1 << 26}, 0), sum({8, 1 << 23}, 1), sum({1 << 20, 64}, 0), softmax({16, 1 << 22})}) {
    const Schedule schedule = formula.launches();
    CHECK(schedule.launches[0].blocks >= 1024);
    CHECK(schedule.scratch_bytes <= (4 << 26) / 32);
  }
}

TEST_CASE("only a scan that rounds gives up look-back to be deterministic") {
  CHECK(cumsum({1 << 24}, 0).launches({.deterministic = true}).launches.size() == 3);
  CHECK(cumsum({1 << 24}, 0, int32).launches({.deterministic = true}).launches.size() == 1);
}

TEST_CASE("a CUDA scatter's cost follows its updates") {
  CHECK(scatter(Combine::assign, 1 << 28, 100).launches().scratch_bytes <= 8192);
  CHECK(scatter(Combine::add, 1 << 28, 100).launches().scratch_bytes == 0);
  CHECK(scatter(Combine::add, 1024, 1 << 24).launches().launches[0].entry == "apply_privately");
}

TEST_CASE("a CUDA map moves 128 bits at a time") {
  for (const DType dtype : {int8, float16, float32, float64}) {
    const auto ptx = ptx_of(sum_of_two(1000, dtype));
    if (!ptx) return;
    const auto wide = [&](const std::string& access) {
      int count = 0;
      for (const char* kind : {"b", "u", "f"}) {
        count += occurrences(*ptx, access + ".global.v4." + kind + "32") +
                 occurrences(*ptx, access + ".global.v2." + kind + "64");
      }
      return count;
    };
    CAPTURE(*ptx);
    CHECK(wide("ld") == 2);
    CHECK(wide("st") == 1);
  }
}

TEST_CASE("a row of 1024 is loaded once, and stays in registers") {
  const auto ptx = ptx_of(softmax({4096, 1024}));
  if (!ptx) return;
  CHECK(occurrences(*ptx, "ld.global") == 1024 / ir::Order::reduction_lanes);
  CHECK(occurrences(*ptx, ".local") == 0);
}

TEST_CASE("a transposed read turns round in shared memory") {
  Formula f;
  f.apply(Op::negate, {f.transpose(f.input({300, 500}))});
  if (const auto ptx = ptx_of(f)) CHECK(occurrences(*ptx, "st.shared") > 0);
}

}  // namespace
}  // namespace weft::codegen::cuda
