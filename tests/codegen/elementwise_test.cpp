#include "codegen/llvm/math/elementwise.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <random>
#include <string>

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <weft/error.hpp>

#include "target/host.hpp"
#include "tests/codegen/harness.hpp"
#include "tests/codegen/reference.hpp"

namespace weft::test {
namespace {

using codegen::emit_elementwise;
using ir::Op;

#define WEFT_OP_VALUE(name, ...) Op::name,
constexpr std::array all_ops{WEFT_OPS(WEFT_OP_VALUE)};
#undef WEFT_OP_VALUE
constexpr std::array all_dtypes{bool_,  int8,   int16,   int32,    int64,   uint8,  uint16,
                                uint32, uint64, float16, bfloat16, float32, float64};

/// WEFT_TEST_SAMPLES asks for that many random operands, every vector length, and the worst errors.
const char* thorough() { return std::getenv("WEFT_TEST_SAMPLES"); }
int random_samples() { return thorough() != nullptr ? std::stoi(thorough()) : 600; }
std::vector<int> lane_counts(CpuTarget target) {
  if (thorough() != nullptr) return {1, 2, 4, 8, 16, 32, 64};
  return {1, target.vector_bytes == 16 ? 8 : 16};
}

Bits mask_of(DType dtype) { return dtype == bool_ ? 1 : ~Bits{0} >> (64 - 8 * itemsize(dtype)); }

Column special_values(DType dtype) {
  if (dtype == bool_) return {0, 1};
  Column values;
  if (ir::is_float(dtype)) {
    for (const Real size : {0.0L, 0.1L, 0.5L, 1.0L, 2.0L, 2.5L, 3.0L, 89.0L, 710.0L, 1e30L}) {
      values.push_back(encode(size, dtype));
    }
    const Bits infinity = encode(HUGE_VALL, dtype);
    values.insert(values.end(), {1, infinity - 1, infinity, encode(NAN, dtype)});
    for (const Bits bits : Column(values)) values.push_back(bits | ~(mask_of(dtype) >> 1));
  } else {
    const Bits width = Bits{8} * itemsize(dtype);
    for (const Bits size :
         Column{1, 2, 3, 7, width - 1, width, Bits{1} << 50, mask_of(dtype) / 2}) {
      values.insert(values.end(), {size, -size});
    }
    values.insert(values.end(), {0, mask_of(dtype) / 2 + 1});
  }
  for (Bits& bits : values) bits &= mask_of(dtype);
  return values;
}

/// Values at, and just beside, the places where a conversion overflows or its rounding is a tie.
Column boundary_values(DType dtype) {
  Column values;
  for (const int exponent :
       {-134, -25, -24, -14, 0, 7, 8, 15, 16, 25, 31, 32, 55, 62, 63, 64, 127}) {
    for (const Real factor : {1.0L, 1 + 0x1p-8L, 1 + 0x3p-8L, 1 + 0x1p-11L, 1 + 0x3p-11L,
                              1 + 0x1p-24L, 2 - 0x1p-8L, 2 - 0x1p-11L}) {
      for (const Real sign : {1, -1}) {
        const Bits bits = encode(std::ldexp(sign * factor, exponent), dtype);
        for (const int step : {-1, 0, 1}) values.push_back((bits + step) & mask_of(dtype));
      }
    }
  }
  return values;
}

/// Mixes sizes, so that one vector holds lanes that take different paths.
Bits random_value(DType dtype, std::mt19937_64& random) {
  const Bits bits = random();
  if (!ir::is_float(dtype)) {
    const Bits size = bits >> (random() % 64);
    return (random() % 2 == 0 ? size : -size) & mask_of(dtype);
  }
  const Real unit = std::ldexp(static_cast<Real>(bits), -63) - 1;
  const int exponent = static_cast<int>(random() % 24);
  switch (random() % 6) {
    case 0: return bits & mask_of(dtype);
    case 1: return encode(unit, dtype);
    case 2: return encode(1 + std::ldexp(unit, -exponent), dtype);
    case 3:
      return encode(std::rint(std::ldexp(unit, exponent)) * std::numbers::pi_v<Real> / 2, dtype);
    case 4: return encode(std::rint(unit * 40), dtype);
    default: return encode(std::ldexp(unit, exponent / 2), dtype);
  }
}

/// Every pair of special values, and then random ones.
std::vector<Column> operands_for(Op op, DType dtype) {
  const Column special = special_values(dtype);
  std::vector<Column> columns(info(op).operands);
  if (columns.size() == 1) {
    columns[0] = op == Op::cast ? boundary_values(dtype) : Column();
    columns[0].insert(columns[0].end(), special.begin(), special.end());
  } else {
    for (const Bits a : special) {
      columns[columns.size() - 2].insert(columns[columns.size() - 2].end(), special.size(), a);
      columns.back().insert(columns.back().end(), special.begin(), special.end());
    }
  }
  std::mt19937_64 random(static_cast<int>(op));
  const std::size_t length = columns.back().size() + random_samples();
  for (Column& column : columns) {
    const DType own = op == Op::select && &column == columns.data() ? bool_ : dtype;
    while (column.size() < length) column.push_back(random_value(own, random));
  }
  return columns;
}

bool same(Bits a, Bits b, DType dtype) {
  return a == b || (std::isnan(decode(a, dtype)) && std::isnan(decode(b, dtype)));
}

/// In ulp; for an op that must be exact, 0 or infinite.
double error_of(Op op, DType from, DType to, std::span<const Bits> operands, Bits result) {
  const Real a = decode(operands.front(), from);
  const Real b = decode(operands.back(), from);
  const std::optional<Real> truth = ir::is_float(from) ? true_value(op, a, b) : std::nullopt;
  if (!truth) return same(result, exact_bits(op, from, to, operands), to) ? 0 : HUGE_VAL;
  const double error = error_in_ulp(result, *truth, to);
  // In float64, logaddexp's error is relative to the larger operand where that cancels.
  const bool cancels = op == Op::logaddexp && to == float64 && std::max(a, b) < 0 && *truth > -1;
  if (!cancels) return error;
  const Real scale = std::max(-std::max(a, b), *truth - std::max(a, b));
  return error_in_ulp(encode(scale, to), scale + (decode(result, to) - *truth), to);
}

void check_op(Op op, DType from, DType to) {
  const std::vector<Column> operands = operands_for(op, from);
  for (const CpuTarget& target : cpu_targets) {
    const std::string name = fmt::format("{} of {} to {} for {}", info(op).name, ir::name_of(from),
                                         ir::name_of(to), target.name);
    INFO(name);
    const ElementwiseMap map(target, op, from, to, lane_counts(target));
    if (!can_run(target)) continue;
    const std::vector<Column> results = map(operands);

    double worst = 0;
    std::string where;
    int disagreements = 0;
    std::vector<Bits> row(operands.size());
    for (std::size_t i = 0; i < results[0].size(); ++i) {
      for (std::size_t k = 0; k < row.size(); ++k) row[k] = operands[k][i];
      for (const Column& other : results)
        disagreements += same(other[i], results[0][i], to) ? 0 : 1;
      if (const double error = error_of(op, from, to, row, results[0][i]); error > worst) {
        worst = error;
        where = fmt::format("{}, {} gave {}", decode(row.front(), from), decode(row.back(), from),
                            decode(results[0][i], to));
      }
    }
    CHECK_MESSAGE(worst <= 4, where);
    CHECK_MESSAGE(disagreements == 0, "the bits depend on the vector length");
    if (thorough() != nullptr && worst > 0) fmt::print("{}: {:.2f} ulp\n", name, worst);
  }
}

TEST_CASE("every op agrees with scalar C++, in every dtype, target and vector length") {
  for (const Op op : all_ops) {
    if (op == Op::cast || op == Op::bitcast) continue;
    for (const DType dtype : all_dtypes) {
      if (!contains(info(op).domain, dtype) || (ir::is_half(dtype) && !takes_halves(op))) continue;
      check_op(op, dtype, info(op).predicate ? bool_ : dtype);
    }
  }
}

TEST_CASE("every cast rounds once, saturates or wraps") {
  for (const DType from : all_dtypes) {
    for (const DType to : all_dtypes) check_op(Op::cast, from, to);
  }
}

TEST_CASE("a bitcast keeps the bits") {
  check_op(Op::bitcast, float16, int16);
  check_op(Op::bitcast, uint32, float32);
  check_op(Op::bitcast, float64, uint64);
}

TEST_CASE("the inlined functions are exact where people look") {
  struct Case {
    Op op;
    Real argument, result;
  };
  const Real huge = HUGE_VALL;
  for (const auto [op, argument, result] :
       {Case{Op::exp, 0, 1}, Case{Op::exp, -huge, 0}, Case{Op::exp, huge, huge},
        Case{Op::log, 1, 0}, Case{Op::log, 0, -huge}, Case{Op::cos, 0, 1},
        Case{Op::sin, -0.0, -0.0}, Case{Op::tanh, -huge, -1}, Case{Op::erf, huge, 1},
        Case{Op::sigmoid, 0, 0.5}, Case{Op::sigmoid, huge, 1}, Case{Op::sigmoid, -huge, 0}}) {
    for (const DType dtype : {float32, float64}) {
      for (const CpuTarget& target : cpu_targets) {
        if (!can_run(target)) continue;
        const std::array operands{Column{encode(argument, dtype)}};
        const Bits bits = ElementwiseMap(target, op, dtype, dtype, {1})(operands)[0][0];
        const std::string name(info(op).name);
        CHECK_MESSAGE(bits == encode(result, dtype), name);
      }
    }
  }
}

TEST_CASE("scalar operands mix with vectors") {
  const std::array<std::int32_t, 4> bases{-2, -1, 3, 5};
  const std::int32_t three = 3;
  std::array<std::int32_t, 8> results{};
  Function(host::oldest_target, [](codegen::Builder& builder) {
    const codegen::Value vector = address_at(builder, 0, int32).load(4);
    const codegen::Value scalar = address_at(builder, 1, int32).load();
    const codegen::Pointer out = address_at(builder, 2, int32);
    out.store(emit_elementwise(Op::pow, int32, std::array{vector, scalar}, {}));
    (out + 4).store(emit_elementwise(Op::pow, int32, std::array{scalar, vector}, {}));
  })({bases.data(), &three, results.data()});
  CHECK(results == std::array<std::int32_t, 8>{-8, -1, 27, 125, 0, 0, 27, 243});
}

TEST_CASE("a choice between a float and a constant is no minimum") {
  using Words = std::array<std::uint32_t, 4>;
  constexpr std::uint32_t negative_zero = 0x8000'0000, signalling = 0x7f80'0001,
                          minus_one = 0xbf80'0000;
  const Words operands{negative_zero, signalling, minus_one, 1};
  for (const CpuTarget& target : cpu_targets) {
    for (const int lanes : {1, 4}) {
      const Function function(target, [&](codegen::Builder& builder) {
        for (int k = 0; k < 4; k += lanes) {
          const codegen::Value x = (address_at(builder, 0, float32) + k).load(lanes);
          (address_at(builder, 1, float32) + k).store(select(x < 0, x, 0));
        }
      });
      if (!can_run(target)) continue;
      Words results{};
      function({operands.data(), results.data()});
      CHECK(results == Words{0, 0, minus_one, 0});
    }
  }
}

TEST_CASE("an op refuses operands outside its domain") {
  codegen::Builder builder(x86_64_v2);
  const codegen::Value integer = builder.argument().as(int32).load();
  const codegen::Value half = builder.argument().as(float16).load();
  CHECK_THROWS_AS(emit_elementwise(Op::exp, int32, {&integer, 1}, {}), InternalError);
  CHECK_THROWS_AS(emit_elementwise(Op::exp, float16, {&half, 1}, {}), InternalError);
  CHECK_THROWS_AS(emit_elementwise(Op::add, int32, {&integer, 1}, {}), InternalError);
  CHECK_THROWS_AS(emit_elementwise(Op::abs, int64, {&integer, 1}, {}), InternalError);
}

}  // namespace
}  // namespace weft::test
