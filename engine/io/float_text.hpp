// Floating-point numbers as NumPy writes them. Values are passed as the doubles that equal them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <weft/dtype.hpp>

namespace weft::io {

/// The value of a float16's bits.
double float16_value(std::uint16_t bits);

/// As `str` of a NumPy scalar: the fewest digits that identify it among its dtype's values.
std::string float_text(double value, DType dtype);

/// As in an array: in one notation, with at most 8 digits after the point. The points line up once
/// the texts are aligned on the right.
std::vector<std::string> float_texts(std::span<const double> values, DType dtype);

}  // namespace weft::io
