// NumPy's spellings of a dtype, as in the `descr` of an .npy header.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <weft/dtype.hpp>

namespace weft::io {

struct NpyDType {
  DType dtype;
  bool big_endian;
};

/// Reads `descr` as `np.dtype` does on 64-bit Linux. Empty if it is none of Weft's dtypes.
std::optional<NpyDType> parse_descr(std::string_view descr);

/// As `np.save` writes it: `<f4`. NumPy has no bfloat16.
std::string format_descr(DType dtype);

}  // namespace weft::io
