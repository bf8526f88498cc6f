// What can be seen of a CUDA kernel's speed without a GPU: its launches, its scratch and its PTX.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <string>

#include <weft/error.hpp>

#include "runtime/cuda/nvrtc.hpp"
#include "tests/codegen/formula.hpp"

namespace weft::codegen::cuda {
namespace {

using ir::Combine;
using ir::Extents;
using ir::NodeId;
using ir::Op;
using test::Formula;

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

Formula layer_norm(const Extents& shape) {
  Formula f;
  const auto mean = [&](NodeId x) {
    return f.apply(Op::divide, {f.reduce(Combine::add, x, 1), f.number()});
  };
  const NodeId x = f.input(shape), centred = f.apply(Op::subtract, {x, mean(x)});
  const NodeId deviation = f.apply(Op::sqrt, {mean(f.apply(Op::multiply, {centred, centred}))});
  const NodeId scaled =
      f.apply(Op::multiply, {f.apply(Op::divide, {centred, deviation}), f.input({shape[1]})});
  f.apply(Op::add, {scaled, f.input({shape[1]})});
  return f;
}

Formula stencil(std::int64_t side) {
  Formula f;
  const NodeId x = f.input({side, side});
  NodeId sum = f.window(x, 0, 1);
  for (const auto& [top, left] : {std::pair(2, 1), {1, 0}, {1, 2}})
    sum = f.apply(Op::add, {sum, f.window(x, top, left)});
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

/// What NVRTC makes of a formula.
struct Compiled {
  /// The instructions that load or store 128 bits.
  int vectors(const std::string& access) const {
    int count = 0;
    for (const char* space : {".global", ".global.nc"}) {
      for (const char* type : {".v4.b32", ".v4.u32", ".v4.f32", ".v2.b64", ".v2.u64", ".v2.f64"})
        count += occurrences(ptx, access + space + type);
    }
    return count;
  }

  std::string ptx;
  int registers = 0;  ///< of its hungriest entry, on an H100
};

std::optional<Compiled> compiled(const Formula& formula) try {
  // For a GPU that is newer than itself, NVRTC gives PTX.
  const auto [ptx, log] = runtime::cuda::compile(formula.source(), {"a GPU", 9990, 99000});
  REQUIRE_MESSAGE(!ptx.empty(), log);
  Compiled result{{reinterpret_cast<const char*>(ptx.data()), ptx.size()}};
  const std::string report = runtime::cuda::compile(formula.source(), {"an H100", 90, 99000},
                                                    std::array{"--ptxas-options=-v"})
                                 .log;
  const std::string_view used = "Used ";
  for (std::size_t at = 0; (at = report.find(used, at)) != std::string::npos; ++at)
    result.registers = std::max(result.registers, std::atoi(&report[at + used.size()]));
  REQUIRE_MESSAGE(result.registers > 0, report);
  CHECK(occurrences(report, " 0 bytes stack frame") == occurrences(report, "stack frame"));
  return result;
} catch (const DeviceError& error) {
  MESSAGE("skipped: ", std::string(error.what()));
  return {};
}

TEST_CASE("a CUDA source serves many sizes, and has only the library parts that it uses") {
  CHECK(sum_of_two(1000).source() == sum_of_two(77'777).source());
  CHECK(sum({1 << 20}, 0).source() == sum({3 << 24}, 0).source());
  CHECK(occurrences(sum_of_two(1000).source(), "_sync") == 0);
  CHECK(generate(codegen::cuda::Sort{float32, 1, 10, true}) ==
        generate(codegen::cuda::Sort{float32, 70, 9999, true}));
}

TEST_CASE("maps, rows and scans take one CUDA launch") {
  for (const Formula& formula :
       {sum_of_two(1 << 24), softmax({4096, 1024}), softmax({4096, 10}), sum({4096, 100}, 1),
        softmax({4096, 30'000}), layer_norm({4096, 1024}), stencil(16384), cumsum({4096, 4096}, 0),
        cumsum({4096, 4096}, 1), cumsum({1 << 24}, 0)}) {
    CHECK(formula.launches().launches.size() == 1);
  }
}

TEST_CASE("a row gets part of a warp, a warp, a block or many blocks, by its length") {
  const auto threads_per_row = [](std::int64_t length) {
    return sum({256, length}, 1).launches().launches[0].blocks;
  };
  CHECK(threads_per_row(10) == 1);
  CHECK(threads_per_row(16) == 4);
  CHECK(threads_per_row(20) == 8);
  CHECK(threads_per_row(100) == 32);
  CHECK(threads_per_row(2048) == 32);
  CHECK(threads_per_row(2049) == 256);
  CHECK(threads_per_row(32'768) == 256);
  CHECK(threads_per_row(40'000) == 10 * 256);
}

TEST_CASE("more blocks than one CUDA launch can have take several") {
  constexpr std::int64_t most = (std::int64_t{1} << 31) - 1;
  const Formula formula = sum_of_two((most + 5) * 256 * 4);
  const std::vector<Launch> launches = formula.launches().launches;
  REQUIRE(launches.size() == 2);
  CHECK(launches[0].blocks == most);
  CHECK(launches[1].blocks == 5);
  CHECK(std::ranges::count(launches[1].extras, most) == 1);
}

TEST_CASE("a long reduction with few results still fills a GPU") {
  for (const Formula& formula :
       {sum({1 << 26}, 0), sum({8, 1 << 23}, 1), sum({1 << 20, 64}, 0), softmax({16, 1 << 22})}) {
    const Schedule schedule = formula.launches();
    CHECK(schedule.launches[0].blocks >= 1024);
    CHECK(schedule.scratch_bytes <= (4 << 26) / 32);
  }
}

TEST_CASE("a CUDA scan has one form, which is deterministic") {
  const Schedule schedule = cumsum({1 << 24}, 0).launches({.deterministic = true});
  CHECK(schedule.launches.size() == 1);
  CHECK(schedule.scratch_bytes == cumsum({1 << 24}, 0).launches().scratch_bytes);
}

TEST_CASE("a CUDA scatter's cost follows its updates") {
  CHECK(scatter(Combine::assign, 1 << 28, 100).launches().scratch_bytes <= 8192);
  CHECK(scatter(Combine::add, 1 << 28, 100).launches().scratch_bytes == 0);
  CHECK(scatter(Combine::add, 1024, 1 << 24).launches().launches[0].entry == "apply_privately");
}

TEST_CASE("a CUDA map moves 128 bits at a time") {
  for (const DType dtype : {int8, float16, float32, float64}) {
    const auto code = compiled(sum_of_two(1000, dtype));
    if (!code) return;
    CAPTURE(code->ptx);
    CHECK(code->vectors("ld") == 2);
    CHECK(code->vectors("st") == 1);
  }
}

// A multiprocessor holds eight blocks at 32 registers a thread, four at 64 and three at 80.
TEST_CASE("the benchmark's kernels move vectors, in few registers and no local memory") {
  struct Expected {
    std::string name;
    Formula formula;
    int vector_loads, vector_stores, most_registers;
  };
  const std::vector<Expected> table{
      {"axpby", sum_of_two(1 << 28), 2, 1, 32},
      {"softmax", softmax({1 << 16, 1024}), 8, 8, 64},
      {"layer_norm", layer_norm({1 << 16, 1024}), 3 * 8, 8, 80},
      {"softmax by a block", softmax({1 << 14, 4096}), 4, 4, 64},
      {"softmax from the cache", softmax({1 << 16, 1000}), 3 * 2, 2, 48},
      {"sum", sum({1 << 28}, 0), 4, 0, 64},
      {"column_norms", sum({16384, 16384}, 0), 0, 1, 64},
      {"stencil", stencil(16384), 0, 0, 32},
      {"cumsum_flat", cumsum({1 << 28}, 0), 0, 0, 64},
      {"cumsum_rows", cumsum({16384, 16384}, 1), 0, 0, 64},
      {"cumsum_columns", cumsum({16384, 16384}, 0), 0, 0, 64},
      {"histogram", scatter(Combine::add, 1024, 1 << 28), 0, 0, 32},
  };
  for (const Expected& expected : table) {
    CAPTURE(expected.name);
    const auto code = compiled(expected.formula);
    if (!code) return;
    CHECK(code->vectors("ld") == expected.vector_loads);
    CHECK(code->vectors("st") == expected.vector_stores);
    CHECK(code->registers <= expected.most_registers);
  }
}

TEST_CASE("a softmax that stays in registers takes each exponential once") {
  if (const auto code = compiled(softmax({4096, 1024})))
    CHECK(occurrences(code->ptx, "ex2.") == 1024 / 32);
  if (const auto code = compiled(softmax({4096, 4096})))
    CHECK(occurrences(code->ptx, "ex2.") == 4096 / 256);
}

TEST_CASE("a transposed read turns round in shared memory") {
  Formula f;
  f.apply(Op::negate, {f.transpose(f.input({300, 500}))});
  if (const auto code = compiled(f)) CHECK(occurrences(code->ptx, "st.shared") > 0);
}

}  // namespace
}  // namespace weft::codegen::cuda
