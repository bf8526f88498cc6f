// An open file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace weft::runtime {

/// Owns a POSIX file descriptor. A call that fails leaves its cause in `errno`.
class FileDescriptor {
 public:
  FileDescriptor() = default;
  /// Takes what `open` returned, which may be -1.
  explicit FileDescriptor(int number) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor();

  explicit operator bool() const { return number_ >= 0; }
  int number() const { return number_; }

  /// Fills `bytes` from `offset` on. False on an error, or with ENODATA if the file ends first.
  [[nodiscard]] bool read_at(std::uint64_t offset, std::span<std::byte> bytes) const;
  /// Writes all of `bytes` at the file's position.
  [[nodiscard]] bool write(std::span<const std::byte> bytes) const;
  /// Closes now, which is when some file systems report a failed write.
  [[nodiscard]] bool close();

 private:
  int number_ = -1;
};

}  // namespace weft::runtime
