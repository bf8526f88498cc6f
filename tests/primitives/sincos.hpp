#pragma once

#include <weft/array.hpp>

namespace weft {

/// The sine and the cosine of an array that is not empty, as float64.
Arrays sincos(const Array& x);

}  // namespace weft
