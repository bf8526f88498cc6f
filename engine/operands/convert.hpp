// Conversions between dtypes on the host, which give the same bits as a kernel's `cast`
// whatever floating-point mode the host has set.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <weft/arguments.hpp>

namespace weft::ops {

using detail::Number;

/// Converts `count` elements. Integers wrap, floats saturate into integers, and NaN gives 0.
void convert(const void* source, DType from, void* destination, DType to, std::size_t count);

/// The number converted likewise, as `primitive::number` takes it.
std::uint64_t to_bits(Number number, DType dtype);

/// The exact value of one element.
Number load(const void* element, DType dtype);

/// The nearest double, after the number has been converted to `dtype`.
double to_double(Number number, DType dtype = float64);

/// Whether converting would neither wrap nor saturate. Any number fits a float dtype and bool.
bool fits(Number number, DType dtype);

bool is_negative(Number number);
std::string to_string(Number number);

}  // namespace weft::ops
