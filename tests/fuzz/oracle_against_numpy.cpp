// The oracle is itself held to the NumPy cases that lie in its domain.
#include <doctest/doctest.h>

#include <algorithm>
#include <functional>

#include "tests/fuzz/exchange.hpp"
#include "tests/fuzz/spellings.hpp"
#include "tests/numpy/case_file.hpp"
#include "tests/oracle/folds.hpp"

namespace weft::fuzz {
namespace {

using Args = const test::Arguments&;
using oracle::Binary;
using oracle::Unary;

/// Other spellings, and numbers that do not fit, are the library's business, and not the oracle's.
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
  return [=](const Tensor& x, Args, DType) { return oracle::apply(op, x); };
}

/// An array, or a C++ number beside `x`.
Tensor operand(const Tensor& x, Args a, std::size_t k) {
  if (a.is_array(k)) return tensor(a, k);
  if (a.word(k) == "true" || a.word(k) == "false") {
    return {x.dtype, {}, {a.word(k) == "true" ? 1.0L : 0.0L}};
  }
  const Tensor given{
      a.is_integer(k) ? int64 : float64, {}, {a.is_integer(k) ? std::stold(a.word(k)) : a.real(k)}};
  const Tensor weak = oracle::astype(given, oracle::weak_dtype(x.dtype, given.dtype));
  require(oracle::is_float(weak.dtype) || weak.values == given.values);
  return weak;
}

Rule binary(Binary op) {
  return [=](const Tensor& x, Args a, DType) {
    require(op != Binary::pow || a.word(1) != "0.5");  // NumPy takes a square root
    return oracle::apply(op, x, operand(x, a, 1));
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
  std::map<std::string, Rule> all{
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
  for (std::size_t k = 0; k < unary_ops.size(); ++k)
    all[unary_ops[k].numpy] = unary(static_cast<Unary>(k));
  for (std::size_t k = 0; k < binary_ops.size(); ++k)
    all[binary_ops[k].numpy] = binary(static_cast<Binary>(k));
  return all;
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
  CHECK(total > 3000);
}

}  // namespace
}  // namespace weft::fuzz
