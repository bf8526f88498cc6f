// Machine code, mapped and ready to call.
#pragma once

#include <cstddef>
#include <span>

namespace weft::runtime {

/// A kernel in executable memory, which is never writable at the same time.
class Code {
 public:
  /// Copies a flat position-independent image, whose entry is at offset 0, to a page boundary.
  /// Throws OutOfMemory, or a DeviceError where the system forbids executable memory.
  explicit Code(std::span<const std::byte> image);
  ~Code();
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;

  void operator()(void* argument) const;
  std::span<const std::byte> bytes() const { return {static_cast<std::byte*>(start_), bytes_}; }

 private:
  void* start_;
  std::size_t bytes_;
};

}  // namespace weft::runtime
