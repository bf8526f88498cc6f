#include "runtime/system/file_descriptor.hpp"

#include <unistd.h>

#include <cerrno>

namespace weft::runtime {

FileDescriptor::~FileDescriptor() {
  if (number_ < 0) return;
  const int cause = errno;  // of the failure that may be ending this scope
  ::close(number_);
  errno = cause;
}

bool FileDescriptor::read_at(std::uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(number_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count == 0) errno = ENODATA;
    if (count <= 0) return false;
    bytes = bytes.subspan(count);
    offset += count;
  }
  return true;
}

bool FileDescriptor::write(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return false;
    bytes = bytes.subspan(count);
  }
  return true;
}

bool FileDescriptor::close() { return ::close(std::exchange(number_, -1)) == 0; }

}  // namespace weft::runtime
