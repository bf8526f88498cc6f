// The oracle is itself held to the NumPy cases that lie in its domain.
#include <doctest/doctest.h>

#include <algorithm>
#include <functional>

#include "tests/fuzz/exchange.hpp"
#include "tests/numpy/case_file.hpp"
#include "tests/oracle/folds.hpp"

namespace weft::fuzz {
namespace {

using Args = const test::Arguments&;
using oracle::Binary;
using oracle::Unary;

/// Promotion, weak numbers and the like are the library's business, and not the oracle's.
struct OutsideDomain {};
void require(bool condition) {
  if (!condition) throw OutsideDomain();
}

Tensor tensor(Args a, std::size_t k) {
  require(a.is_array(k));
  return read(a.array(k));
}

Tensor tensor_like(const Tensor& x, Args a, std::size_t k) {
  Tensor other = tensor(a, k);
  require(other.dtype == x.dtype);
  return other;
}

int axis_of(const Tensor& x, std::int64_t axis) {
  require(x.rank() > 0);
  return static_cast<int>(axis < 0 ? axis + x.rank() : axis);
}

int axis_of(const Tensor& x, Args a, std::size_t k) {
  require(a.has(k) || x.rank() == 1);
  return axis_of(x, a.optional_integer(k).value_or(0));
}

oracle::Elements elements(const Tensor& x, Args a, std::size_t first, const std::string& bounds) {
  std::vector<oracle::Entry> entries;
  for (std::size_t k = first; k < a.size(); ++k) {
    if (a.is_integer(k)) {
      entries.emplace_back(Tensor{int64, {}, {std::stold(a.word(k))}});
    } else if (!a.has(k)) {
      entries.emplace_back(newaxis);
    } else if (a.word(k).find(':') != std::string::npos) {
      const Slice slice = a.slice(k);
      require(slice.step > -1000 && slice.step < 1000);
      entries.emplace_back(slice);
    } else {
      const Tensor indices = tensor(a, k);
      require(indices.dtype != bool_ || indices.rank() > 0);
      entries.emplace_back(indices);
    }
  }
  const std::map<std::string, Bounds> modes{{"raise", Bounds::raise},
                                            {"clip", Bounds::clip},
                                            {"wrap", Bounds::wrap},
                                            {"drop", Bounds::drop}};
  require(x.size() > 0);
  return oracle::locate(x.shape, entries, modes.at(bounds));
}

/// Given the case's first argument, all of its arguments, and the dtype of its result.
using Rule = std::function<Tensor(const Tensor& x, Args a, DType dtype)>;

Rule unary(Unary op) {
  return [=](const Tensor& x, Args, DType dtype) {
    return oracle::apply(op, dtype == bool_ ? x : oracle::astype(x, dtype));
  };
}

Rule binary(Binary op) {
  return [=](const Tensor& x, Args a, DType dtype) {
    require(op >= Binary::less || dtype == x.dtype);
    require(op < Binary::floor_divide || op >= Binary::less || !oracle::is_float(dtype));
    return oracle::apply(op, x, tensor_like(x, a, 1));
  };
}

Rule reduction(Binary op) {
  return [=](const Tensor& x, Args a, DType dtype) {
    Extents axes = a.has(1) ? a.integers(1) : oracle::progression(x.rank());
    for (std::int64_t& axis : axes) axis = axis_of(x, axis);
    return oracle::reduce(op, oracle::astype(x, dtype), axes, a.keep(2) == keepdims);
  };
}

Rule scan(Binary op) {
  return [=](const Tensor& x, Args a, DType dtype) {
    return oracle::scan(op, oracle::astype(x, dtype), axis_of(x, a, 1));
  };
}

Rule find(Binary op) {
  return [=](const Tensor& x, Args a, DType) {
    return oracle::find(op, x, axis_of(x, a, 1), a.keep(2) == keepdims);
  };
}

Rule update(std::optional<Binary> op) {
  return [=](const Tensor& x, Args a, DType) {
    const oracle::Elements named = elements(x, a, 3, a.word(2));
    const Tensor values = tensor_like(x, a, 1);
    require(values.shape.size() <= named.shape.size());
    return oracle::scatter(op, x, named, values);
  };
}

Tensor pad(const Tensor& x, Args a, DType dtype) {
  const std::vector<std::string> modes{"constant", "edge", "wrap", "reflect"};
  const auto mode =
      static_cast<oracle::Padding>(std::ranges::find(modes, a.word(2)) - modes.begin());
  require(x.rank() == 1 && a.is_integer(3));
  const Extents widths = a.integers(1);
  return oracle::pad(x, 0, widths[0], widths[1], mode, oracle::converted(a.real(3), int64, dtype));
}

Tensor insert(const Tensor& x, Args a, DType) {
  const Tensor positions = tensor(a, 1), values = tensor_like(x, a, 2);
  require(positions.size() > 1 && positions.dtype != bool_ && values.rank() <= x.rank());
  Extents shape = x.shape;
  shape[axis_of(x, a, 3)] = positions.size();
  return oracle::insert(x, positions, oracle::broadcast_to(values, shape), axis_of(x, a, 3));
}

std::map<std::string, Rule> rules() {
  using enum Binary;
  using X = const Tensor&;
  return {
      {"negative", unary(Unary::negative)},
      {"abs", unary(Unary::abs)},
      {"square", unary(Unary::square)},
      {"floor", unary(Unary::floor)},
      {"sqrt", unary(Unary::sqrt)},
      {"exp", unary(Unary::exp)},
      {"log", unary(Unary::log)},
      {"sin", unary(Unary::sin)},
      {"tanh", unary(Unary::tanh)},
      {"add", binary(add)},
      {"subtract", binary(subtract)},
      {"multiply", binary(multiply)},
      {"divide", binary(divide)},
      {"minimum", binary(minimum)},
      {"maximum", binary(maximum)},
      {"floor_divide", binary(floor_divide)},
      {"remainder", binary(remainder)},
      {"bitwise_xor", binary(bitwise_xor)},
      {"left_shift", binary(left_shift)},
      {"right_shift", binary(right_shift)},
      {"less", binary(less)},
      {"not_equal", binary(not_equal)},
      {"sum", reduction(add)},
      {"prod", reduction(multiply)},
      {"min", reduction(minimum)},
      {"max", reduction(maximum)},
      {"cumsum", scan(add)},
      {"cumprod", scan(multiply)},
      {"cummin", scan(minimum)},
      {"cummax", scan(maximum)},
      {"argmin", find(minimum)},
      {"argmax", find(maximum)},
      {"at_set", update({})},
      {"at_add", update(add)},
      {"at_multiply", update(multiply)},
      {"at_min", update(minimum)},
      {"at_max", update(maximum)},
      {"pad", pad},
      {"insert", insert},
      {"astype", [](X x, Args, DType dtype) { return oracle::astype(x, dtype); }},
      {"index", [](X x, Args a, DType) { return oracle::get(x, elements(x, a, 1, "raise")); }},
      {"at_get", [](X x, Args a, DType) { return oracle::get(x, elements(x, a, 2, a.word(1))); }},
      {"roll",
       [](X x, Args a, DType) {
         return oracle::roll(x, a.integer(1) % std::max<int64_t>(x.size(), 1), axis_of(x, a, 2));
       }},
      {"sort", [](X x, Args a, DType) { return oracle::sort(x, axis_of(x, a, 1)); }},
      {"argsort", [](X x, Args a, DType) { return oracle::argsort(x, axis_of(x, a, 1)); }},
      {"searchsorted",
       [](X x, Args a, DType) {
         return oracle::searchsorted(x, tensor_like(x, a, 1), a.word(2) == "right");
       }},
  };
}

TEST_CASE("the oracle gives NumPy's results") {
  int total = 0;
  for (const auto& [op, rule] : rules()) {
    int covered = 0;
    for (const test::Case& test : test::numpy_cases().at(op)) {
      if (test.outcome[0].ends_with("Error")) continue;
      try {
        const Tensor expected = read(test::Literal(test.outcome[1]).to_array());
        const Tensor result = rule(tensor(test.arguments, 0), test.arguments, expected.dtype);
        CHECK_MESSAGE(oracle::difference(result, expected) == "", test.call);
        ++covered;
      } catch (const OutsideDomain&) {
      }
    }
    CHECK(covered > 0);
    total += covered;
  }
  CHECK(total > 1500);
}

}  // namespace
}  // namespace weft::fuzz
