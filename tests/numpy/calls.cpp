#include "tests/numpy/calls.hpp"

#include <map>
#include <utility>
#include <vector>

namespace weft::test {
namespace {

using Args = const Arguments&;

template <class T>
struct Entry {
  const char* name;
  T value;
};

template <class T>
class Table : public std::map<std::string, T> {
 public:
  // An aggregate's member, unlike std::pair's, picks among overloads and converts a lambda.
  Table(std::initializer_list<Entry<T>> entries) {
    for (const auto& [name, value] : entries) this->emplace(name, value);
  }
};

const Table<Side> sides{{"left", Side::left}, {"right", Side::right}};
const Table<Pad> pads{{"constant", Pad::constant},
                      {"edge", Pad::edge},
                      {"wrap", Pad::wrap},
                      {"reflect", Pad::reflect}};
const Table<Bounds> bounds{{"raise", Bounds::raise},
                           {"clip", Bounds::clip},
                           {"wrap", Bounds::wrap},
                           {"drop", Bounds::drop}};

const Table<Array (*)(const Array&)> unary{{"negative", operator- },
                                            {"invert", operator~},
                                             {"logical_not", logical_not},
                                             {"abs", abs},
                                             {"sign", sign},
                                             {"signbit", signbit},
                                             {"square", square},
                                             {"sqrt", sqrt},
                                             {"rsqrt", rsqrt},
                                             {"reciprocal", reciprocal},
                                             {"exp", exp},
                                             {"expm1", expm1},
                                             {"log", log},
                                             {"log1p", log1p},
                                             {"log2", log2},
                                             {"log10", log10},
                                             {"sin", sin},
                                             {"cos", cos},
                                             {"tan", tan},
                                             {"asin", asin},
                                             {"acos", acos},
                                             {"atan", atan},
                                             {"sinh", sinh},
                                             {"cosh", cosh},
                                             {"tanh", tanh},
                                             {"asinh", asinh},
                                             {"acosh", acosh},
                                             {"atanh", atanh},
                                             {"erf", erf},
                                             {"sigmoid", sigmoid},
                                             {"floor", floor},
                                             {"ceil", ceil},
                                             {"trunc", trunc},
                                             {"round", round},
                                             {"isnan", isnan},
                                             {"isinf", isinf},
                                             {"isfinite", isfinite},
                                             {"flatten", flatten},
                                             {"unique", unique}};

const Table<Array (*)(Operand, Operand)> binary{{"add", operator+ },
                                                 {"subtract", operator- },
                                                  {"multiply", operator* },
                                                   {"divide", operator/ },
                                                    {"remainder", operator% },
                                                     {"bitwise_and", operator& },
                                                      {"bitwise_or", operator| },
                                                       {"bitwise_xor", operator^ },
                                                        {"left_shift", operator<< },
                                                         {"right_shift", operator>> },
                                                          {"equal", operator== },
                                                           {"not_equal", operator!= },
                                                            {"less", operator<},
                                                             {"less_equal", operator<= },
                                                              {"greater", operator> },
                                                               {"greater_equal", operator>= },
                                                                {"floor_divide", floor_divide},
                                                                {"pow", pow},
                                                                {"minimum", minimum},
                                                                {"maximum", maximum},
                                                                {"atan2", atan2},
                                                                {"hypot", hypot},
                                                                {"copysign", copysign},
                                                                {"logaddexp", logaddexp},
                                                                {"nextafter", nextafter},
                                                                {"logical_and", logical_and},
                                                                {"logical_or", logical_or},
                                                                {"logical_xor", logical_xor}};

const Table<Array& (Array::*)(Operand)&> assignments{
    {"iadd", &Array::operator+= },
     {"isub", &Array::operator-= },
      {"imul", &Array::operator*= },
       {"itruediv", &Array::operator/= },
        {"imod", &Array::operator%= },
         {"iand", &Array::operator&= },
          {"ior", &Array::operator|= }, {"ixor", &Array::operator^= } };

const Table<Array (At::*)(Operand) const> updates{{"at_set", &At::set},
                                                  {"at_add", &At::add},
                                                  {"at_multiply", &At::multiply},
                                                  {"at_min", &At::min},
                                                  {"at_max", &At::max}};

const Table<Array (*)(const Array&, const Axes&, KeepDims)> reductions{
    {"mean", mean}, {"norm", norm}, {"logsumexp", logsumexp}, {"min", min}, {"max", max},
    {"any", any},   {"all", all}};

std::int64_t ddof(Args a) { return a.optional_integer(3).value_or(0); }

// The bounds mode is word `mode`, and the indices follow it.
At at(Args a, std::size_t mode) {
  return a.array(0).at(a.indices_from(mode + 1)).bounds(bounds.at(a.word(mode)));
}

Array call_arange(Args a) {
  if (a.is_integer(0) && a.is_integer(1) && a.is_integer(2)) {
    return arange(a.integer(0), a.integer(1), a.integer(2), a.optional_dtype(3));
  }
  return arange(a.real(0), a.real(1), a.real(2), a.optional_dtype(3));
}

Array call_repeat(Args a) {
  return repeat(a.array(0), a.operand(1), a.optional_integer(2), a.optional_integer(3));
}

Array call_bincount(Args a) {
  const auto weights = a.has(1) ? std::optional(a.array(1)) : std::nullopt;
  return bincount(a.array(0), weights, a.optional_integer(2));
}

Array call_pad(Args a) {
  const std::vector<std::int64_t> flat = a.integers(1);
  std::vector<std::pair<std::int64_t, std::int64_t>> widths;
  for (std::size_t k = 0; k < flat.size(); k += 2) widths.emplace_back(flat[k], flat[k + 1]);
  return pad(a.array(0), widths, pads.at(a.word(2)), a.operand(3));
}

Array call_index_add(Args a) {
  return a.array(0).index_add(a.integer(1), a.array(2), a.operand(3), a.operand(4));
}

const Table<Array (*)(Args)> others{
    {"arange", call_arange},
    {"repeat", call_repeat},
    {"bincount", call_bincount},
    {"pad", call_pad},
    {"index_add", call_index_add},
    {"zeros", [](Args a) { return zeros(a.integers(0), a.dtype(1)); }},
    {"ones", [](Args a) { return ones(a.integers(0), a.dtype(1)); }},
    {"full", [](Args a) { return full(a.integers(0), a.operand(1), a.dtype(2)); }},
    {"eye", [](Args a) { return eye(a.integer(0), a.dtype(1)); }},
    {"zeros_like", [](Args a) { return zeros_like(a.array(0)); }},
    {"ones_like", [](Args a) { return ones_like(a.array(0)); }},
    {"full_like", [](Args a) { return full_like(a.array(0), a.operand(1)); }},
    {"linspace", [](Args a) { return linspace(a.real(0), a.real(1), a.integer(2), a.dtype(3)); }},
    {"astype", [](Args a) { return a.array(0).astype(a.dtype(1)); }},
    {"outer", [](Args a) { return outer(a.array(0), a.array(1)); }},
    {"where", [](Args a) { return where(a.array(0), a.operand(1), a.operand(2)); }},
    {"clip", [](Args a) { return a.array(0).clip(a.operand(1), a.operand(2)); }},
    {"array_equal", [](Args a) { return array(array_equal(a.array(0), a.array(1))); }},
    {"allclose", [](Args a) { return array(allclose(a.array(0), a.array(1))); }},
    {"sum", [](Args a) { return a.array(0).sum(a.axes(1), a.keep(2), a.optional_dtype(3)); }},
    {"prod", [](Args a) { return a.array(0).prod(a.axes(1), a.keep(2), a.optional_dtype(3)); }},
    {"var", [](Args a) { return a.array(0).var(a.axes(1), a.keep(2), ddof(a)); }},
    {"std", [](Args a) { return a.array(0).std(a.axes(1), a.keep(2), ddof(a)); }},
    {"argmin", [](Args a) { return a.array(0).argmin(a.optional_integer(1), a.keep(2)); }},
    {"argmax", [](Args a) { return a.array(0).argmax(a.optional_integer(1), a.keep(2)); }},
    {"count_nonzero", [](Args a) { return count_nonzero(a.array(0), a.axes(1)); }},
    {"softmax", [](Args a) { return softmax(a.array(0), a.integer(1)); }},
    {"cumsum",
     [](Args a) { return a.array(0).cumsum(a.optional_integer(1), a.optional_dtype(2)); }},
    {"cumprod",
     [](Args a) { return a.array(0).cumprod(a.optional_integer(1), a.optional_dtype(2)); }},
    {"cummin", [](Args a) { return cummin(a.array(0), a.optional_integer(1)); }},
    {"cummax", [](Args a) { return cummax(a.array(0), a.optional_integer(1)); }},
    {"diff", [](Args a) { return diff(a.array(0), a.integer(1), a.integer(2)); }},
    {"sort", [](Args a) { return a.array(0).sort(a.integer(1)); }},
    {"argsort", [](Args a) { return a.array(0).argsort(a.integer(1)); }},
    {"searchsorted",
     [](Args a) { return searchsorted(a.array(0), a.operand(1), sides.at(a.word(2))); }},
    {"reshape", [](Args a) { return a.array(0).reshape(a.integers(1)); }},
    {"transpose", [](Args a) { return a.array(0).transpose(a.axes(1)); }},
    {"squeeze", [](Args a) { return a.array(0).squeeze(a.axes(1)); }},
    {"flip", [](Args a) { return a.array(0).flip(a.axes(1)); }},
    {"broadcast_to", [](Args a) { return a.array(0).broadcast_to(a.integers(1)); }},
    {"expand_dims", [](Args a) { return expand_dims(a.array(0), a.integer(1)); }},
    {"moveaxis", [](Args a) { return moveaxis(a.array(0), a.integer(1), a.integer(2)); }},
    {"concatenate", [](Args a) { return concatenate(a.arrays_from(1), a.integer(0)); }},
    {"stack", [](Args a) { return stack(a.arrays_from(1), a.integer(0)); }},
    {"roll", [](Args a) { return roll(a.array(0), a.integer(1), a.optional_integer(2)); }},
    {"tile", [](Args a) { return tile(a.array(0), a.integers(1)); }},
    {"tril", [](Args a) { return tril(a.array(0), a.integer(1)); }},
    {"triu", [](Args a) { return triu(a.array(0), a.integer(1)); }},
    {"index", [](Args a) { return a.array(0).index(a.indices_from(1)); }},
    {"at_get", [](Args a) { return at(a, 1).get(); }},
    {"take", [](Args a) { return a.array(0).take(a.array(1), a.optional_integer(2)); }},
    {"take_along_axis",
     [](Args a) { return take_along_axis(a.array(0), a.array(1), a.integer(2)); }},
    {"gather_nd", [](Args a) { return gather_nd(a.array(0), a.array(1)); }},
    {"scatter_nd", [](Args a) { return scatter_nd(a.array(0), a.array(1), a.integers(2)); }},
    {"index_add_nd", [](Args a) { return index_add(a.array(0), a.array(1), a.operand(2)); }},
    {"index_update", [](Args a) { return index_update(a.array(0), a.array(1), a.operand(2)); }},
    {"insert",
     [](Args a) { return a.array(0).insert(a.index(1), a.operand(2), a.optional_integer(3)); }},
    {"erase", [](Args a) { return erase(a.array(0), a.index(1), a.optional_integer(2)); }},
};

}  // namespace

Arrays call(const std::string& op, const Arguments& a) {
  if (op == "split") return split(a.array(0), a.integers(1), a.integer(2));
  if (op == "nonzero") return nonzero(a.array(0), a.optional_integer(1));
  if (unary.contains(op)) return {unary.at(op)(a.array(0))};
  if (binary.contains(op)) return {binary.at(op)(a.operand(0), a.operand(1))};
  if (reductions.contains(op)) return {reductions.at(op)(a.array(0), a.axes(1), a.keep(2))};
  if (updates.contains(op)) return {(at(a, 2).*updates.at(op))(a.operand(1))};
  if (assignments.contains(op)) {
    Array target = a.array(0);
    return {(target.*assignments.at(op))(a.operand(1))};
  }
  return {others.at(op)(a)};
}

}  // namespace weft::test
