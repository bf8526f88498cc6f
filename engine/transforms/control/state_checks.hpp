// What a body or a branch must give back.
#pragma once

#include <weft/state.hpp>

namespace weft::transforms {

/// Raises unless the two have one structure, and arrays of the same shapes and dtypes. An error
/// reads "array 1 is float32[3] `here`, but float64[3] `there`".
void require_alike(const char* operation, const detail::Flat& a, const char* here,
                   const detail::Flat& b, const char* there);

/// The array as a 0-d bool, if it has one element.
Array as_condition(const char* operation, const Array& x);

}  // namespace weft::transforms
