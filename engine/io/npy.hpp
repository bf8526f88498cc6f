// One array in NumPy's .npy format, whether in a file of its own or in an archive.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <weft/array.hpp>

#include "runtime/memory/buffer.hpp"

namespace weft::io {

/// Decodes a stream of `size` bytes, whose next ones `read` gives. It allocates no more than
/// `size`.
Array read_npy(std::uint64_t size, const std::function<void(std::span<std::byte>)>& read);

/// The two parts of an array's .npy form.
struct NpyBytes {
  /// Evaluates `x`. `operation` is named in a DTypeError.
  NpyBytes(const Array& x, std::string_view operation);

  std::string header;
  std::shared_ptr<const runtime::Buffer> buffer;
  std::span<const std::byte> elements;  ///< in `buffer`
};

}  // namespace weft::io
