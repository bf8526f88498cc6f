// How a number of a graph follows from the free sizes, and finding that out from samples.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <weft/dtype.hpp>

namespace weft::exported {

inline constexpr int most_names = 3, most_degree = 3;

/// One for each name. Those past the names are 0.
using Sizes = std::array<std::int64_t, most_names>;

/// In the sizes' distances from an origin. A term is its coefficient times, for each size, the
/// binomial coefficient (distance choose degree); so whole values have whole coefficients.
struct Polynomial {
  struct Term {
    std::int64_t coefficient;
    Sizes degrees;

    bool operator==(const Term&) const = default;
  };

  /// It wraps.
  std::int64_t at(const Sizes& distances) const;
  bool operator==(const Polynomial&) const = default;

  std::vector<Term> terms;
};

/// An integer is a polynomial. A float is one in float64, put through some steps and then rounded.
struct Formula {
  enum class Step : std::uint8_t { sqrt, log, reciprocal, square, times, over, under };
  static constexpr std::array<std::string_view, 7> step_names{
      "sqrt", "log", "reciprocal", "square", "times", "over", "under"};

  /// An integer's value, or a float's bits.
  std::int64_t at(const Sizes& distances, DType dtype) const;

  Polynomial whole;
  std::vector<Step> steps{};
  double constant = 0;  ///< of the last three steps: x * constant, x / constant and constant / x
};

/// The points at which a number was seen, as distances from the origin. They begin with a grid of
/// so many consecutive points along each axis, in row-major order.
struct Points {
  Sizes grid;
  std::vector<Sizes> all;
};

/// These give only what has exactly the `values`, at all the points.
std::optional<Polynomial> fit_integer(const Points& points, std::span<const std::int64_t> values);
std::optional<Formula> fit_float(const Points& points, std::span<const std::int64_t> values,
                                 DType dtype, std::span<const Polynomial> candidates);

}  // namespace weft::exported
