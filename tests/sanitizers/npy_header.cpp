// For libFuzzer. Any bytes are an IOError, or a header that can be written and read again.
#include "engine/io/npy_header.hpp"

#include <cstdlib>

#include <weft/error.hpp>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace weft::io;
  const std::string_view bytes(data, size);
  NpyHeader header;
  try {
    header = parse_npy_header(bytes.substr(0, npy_header_bytes(bytes.substr(0, npy_prefix_bytes))));
  } catch (const weft::IOError&) {
    return 0;
  }
  const NpyHeader again = parse_npy_header(format_npy_header(header.dtype, header.shape));
  if (again.dtype != header.dtype || again.shape != header.shape) std::abort();
  if (header.data_bytes() > std::uint64_t{8} << 48) std::abort();
  return 0;
}
