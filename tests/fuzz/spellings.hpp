// Weft's elementwise functions and statistics, in the order of the oracle's enumerations.
#pragma once

#include <array>

#include <weft/elementwise.hpp>
#include <weft/reductions.hpp>

#include "tests/oracle/statistics.hpp"

namespace weft::fuzz {

template <class Function>
struct Spelling {
  const char* numpy;
  const char* code;
  Function* call;
};

// clang-format off
#define WEFT_FUNCTION(name) {#name, #name, name}
#define WEFT_OPERATOR(name, sign) {#name, "operator" #sign, operator sign}

inline constexpr auto unary_ops = std::to_array<Spelling<Array(const Array&)>>({
    WEFT_OPERATOR(negative, -), WEFT_FUNCTION(sign), WEFT_FUNCTION(abs), WEFT_FUNCTION(floor),
    WEFT_FUNCTION(ceil), WEFT_FUNCTION(trunc), WEFT_FUNCTION(round), WEFT_FUNCTION(square),
    WEFT_FUNCTION(reciprocal), WEFT_OPERATOR(invert, ~), WEFT_FUNCTION(sqrt),
    WEFT_FUNCTION(logical_not), WEFT_FUNCTION(isnan), WEFT_FUNCTION(isinf), WEFT_FUNCTION(isfinite),
    WEFT_FUNCTION(signbit), WEFT_FUNCTION(rsqrt), WEFT_FUNCTION(exp), WEFT_FUNCTION(expm1),
    WEFT_FUNCTION(log), WEFT_FUNCTION(log1p), WEFT_FUNCTION(log2), WEFT_FUNCTION(log10),
    WEFT_FUNCTION(sin), WEFT_FUNCTION(cos), WEFT_FUNCTION(tan), WEFT_FUNCTION(asin),
    WEFT_FUNCTION(acos), WEFT_FUNCTION(atan), WEFT_FUNCTION(sinh), WEFT_FUNCTION(cosh),
    WEFT_FUNCTION(tanh), WEFT_FUNCTION(asinh), WEFT_FUNCTION(acosh), WEFT_FUNCTION(atanh),
    WEFT_FUNCTION(erf), WEFT_FUNCTION(sigmoid),
});

inline constexpr auto binary_ops = std::to_array<Spelling<Array(Operand, Operand)>>({
    WEFT_OPERATOR(add, +), WEFT_OPERATOR(subtract, -), WEFT_OPERATOR(multiply, *),
    WEFT_OPERATOR(divide, /), WEFT_FUNCTION(minimum), WEFT_FUNCTION(maximum),
    WEFT_FUNCTION(floor_divide), WEFT_OPERATOR(remainder, %), WEFT_OPERATOR(bitwise_and, &),
    WEFT_OPERATOR(bitwise_or, |), WEFT_OPERATOR(bitwise_xor, ^), WEFT_OPERATOR(left_shift, <<),
    WEFT_OPERATOR(right_shift, >>), WEFT_FUNCTION(copysign), WEFT_FUNCTION(nextafter),
    WEFT_FUNCTION(pow), WEFT_FUNCTION(atan2), WEFT_FUNCTION(hypot), WEFT_FUNCTION(logaddexp),
    WEFT_OPERATOR(less, <), WEFT_OPERATOR(less_equal, <=), WEFT_OPERATOR(greater, >),
    WEFT_OPERATOR(greater_equal, >=), WEFT_OPERATOR(equal, ==), WEFT_OPERATOR(not_equal, !=),
    WEFT_FUNCTION(logical_and), WEFT_FUNCTION(logical_or), WEFT_FUNCTION(logical_xor),
});

#undef WEFT_FUNCTION
#undef WEFT_OPERATOR
// clang-format on

struct StatisticSpelling {
  oracle::Statistic which;
  const char* name;
  Array (*call)(const Array& x, int axis);
};

inline constexpr auto statistics = std::to_array<StatisticSpelling>({
    {oracle::Statistic::softmax, "softmax",
     [](const Array& x, int axis) { return softmax(x, axis); }},
    {oracle::Statistic::mean, "mean", [](const Array& x, int axis) { return mean(x, axis); }},
    {oracle::Statistic::var, "var", [](const Array& x, int axis) { return var(x, axis); }},
    {oracle::Statistic::std, "std", [](const Array& x, int axis) { return x.std(axis); }},
    {oracle::Statistic::norm, "norm", [](const Array& x, int axis) { return norm(x, axis); }},
    {oracle::Statistic::logsumexp, "logsumexp",
     [](const Array& x, int axis) { return logsumexp(x, axis); }},
});

}  // namespace weft::fuzz
