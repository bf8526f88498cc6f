// The start of an .npy file: a magic string, a version, a length, and a Python dict as text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <weft/dtype.hpp>
#include <weft/error.hpp>
#include <weft/shape.hpp>

namespace weft::io {

/// The bytes show no damage, but are not an array that Weft can hold.
struct Unsupported : IOError {
  using IOError::IOError;
};

struct NpyHeader {
  DType dtype = float32;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;  ///< within Weft's limits

  std::uint64_t data_bytes() const;
};

/// No valid file is shorter than this, and this much of one tells its header's length.
inline constexpr std::size_t npy_prefix_bytes = 12;

// These two take any bytes at all, and throw an IOError that gives the cause but not the file.

/// The length of the whole header, which is where the elements begin, from the file's first bytes.
std::size_t npy_header_bytes(std::string_view prefix);
NpyHeader parse_npy_header(std::string_view bytes);

/// The header for row-major elements in this machine's byte order. NumPy has no bfloat16.
std::string format_npy_header(DType dtype, const Shape& shape);

}  // namespace weft::io
