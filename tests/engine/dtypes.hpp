// Lists of dtypes for tests to loop over.
#pragma once

#include <array>

#include <weft/dtype.hpp>

namespace weft::test {

inline constexpr std::array all_dtypes{bool_,  int8,   int16,   int32,    int64,   uint8,  uint16,
                                       uint32, uint64, float16, bfloat16, float32, float64};

constexpr bool is_floating(DType dtype) { return dtype >= float16; }

}  // namespace weft::test
