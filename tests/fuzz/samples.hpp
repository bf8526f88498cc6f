// Shapes that lie on the compiler's thresholds, and data to fill them.
#pragma once

#include "tests/fuzz/dice.hpp"
#include "tests/fuzz/exchange.hpp"

namespace weft::fuzz {

DType random_dtype(Dice& dice);
DType random_integer_dtype(Dice& dice);

/// In [1, most].
std::int64_t random_extent(Dice& dice, std::int64_t most);

/// Of at most `most` elements, and usually of nearly that many.
Extents random_shape(Dice& dice, std::int64_t most);

/// Of exactly `size` elements.
Extents random_factors(Dice& dice, std::int64_t size);

enum class Flavour : std::uint8_t {
  small,    ///< whole numbers, whose sums are exact
  signs,    ///< 1 and -1, whose products are exact too
  sparse,   ///< mostly 0
  rough,    ///< any integer; floats whose sums round
  special,  ///< small, with the dtype's extremes, NaN and -0 among them
  // For other dtypes than floats, these are rough.
  wide,        ///< of every size
  vast,        ///< within a few powers of two of the greatest
  minute,      ///< around the least normal number
  half_zeros,  ///< and half positive
};
Real random_value(Dice& dice, DType dtype, Flavour flavour);

}  // namespace weft::fuzz
