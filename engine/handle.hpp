// What the engine may know of an array without evaluating it.
#pragma once

#include <weft/array.hpp>

namespace weft::engine {

/// Lives as long as `x` does.
const Shape& shape_of(const Array& x);

}  // namespace weft::engine
