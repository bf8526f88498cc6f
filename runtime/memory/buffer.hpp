// Memory for arrays and scratch.
#pragma once

#include <cstddef>
#include <memory>

namespace weft::runtime {

/// Where memory is: a GPU's ordinal, or this.
inline constexpr int on_host = -1;

/// A run of bytes: either from one of Weft's pools, to which it returns, or borrowed from the host.
class Buffer {
 public:
  /// Uninitialised, and aligned to 64 bytes unless WEFT_GUARD is set. Throws OutOfMemory.
  explicit Buffer(std::size_t bytes, int device = on_host);
  /// Borrows. `owner` is released with the buffer, once a GPU has done the work that is queued.
  Buffer(const void* data, std::size_t bytes, std::shared_ptr<const void> owner,
         int device = on_host);
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  /// An address on `device`.
  std::byte* data() const { return data_; }
  int device() const { return device_; }
  std::size_t bytes() const { return bytes_; }
  /// Borrowed memory is never written to.
  bool borrowed() const { return borrowed_; }

  bool has_owner() const { return owner_ != nullptr; }

  /// Takes a copy of borrowed memory, and stands for that from now on.
  void detach();

 private:
  std::byte* data_;
  std::size_t bytes_;
  int device_ = on_host;
  bool borrowed_;
  std::shared_ptr<const void> owner_;
};

/// Copies the buffer's bytes into the host's memory, which may overlap them.
void read(const Buffer& source, void* destination);

/// The same bytes in a new buffer on `device`.
std::shared_ptr<Buffer> duplicate(const Buffer& source, int device);

/// Gives the idle part of the pools back to the system.
void release_pool();

}  // namespace weft::runtime
