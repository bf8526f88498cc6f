// Memory for arrays and scratch.
#pragma once

#include <cstddef>
#include <memory>

namespace weft::runtime {

/// A run of bytes: either from Weft's pool, to which it returns, or borrowed from the host.
class Buffer {
 public:
  /// Uninitialised, and aligned to 64 bytes. Throws OutOfMemory.
  explicit Buffer(std::size_t bytes);
  /// Borrows. `owner` is released with the buffer.
  Buffer(const void* data, std::size_t bytes, std::shared_ptr<const void> owner);
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  std::byte* data() const { return data_; }
  std::size_t bytes() const { return bytes_; }
  /// Borrowed memory is never written to.
  bool borrowed() const { return borrowed_; }

 private:
  std::byte* data_;
  std::size_t bytes_;
  bool borrowed_;
  std::shared_ptr<const void> owner_;
};

/// Gives the idle part of the pool back to the system.
void release_pool();

}  // namespace weft::runtime
