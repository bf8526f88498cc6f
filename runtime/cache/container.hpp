// What bundles and exported functions are written in: a checksummed header, and then a body.
//
//     header  8 bytes that name the kind, the checksum of all that follows, the file's size, and
//     the
//             version of the body's format
//
// Numbers are 64-bit and little-endian, and a string of bytes is its length and then itself. The
// header stays the same in every version.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::runtime {

struct FileKind {
  std::string_view magic, name;
};

class ContainerWriter {
 public:
  ContainerWriter();

  void value(const auto& x) { append(std::as_bytes(std::span(&x, 1))); }
  void string(const auto& text) {
    value(std::uint64_t{text.size()});
    append(std::as_bytes(std::span(text)));
  }
  std::vector<std::byte> finish(FileKind kind, std::uint64_t version) &&;

 private:
  void append(std::span<const std::byte> more);

  std::vector<std::byte> bytes_;
};

/// Whatever is wrong is an IOError with the cause.
class ContainerReader {
 public:
  ContainerReader(std::span<const std::byte> file, FileKind kind);

  std::uint64_t version() const { return version_; }

  template <class T = std::uint64_t>
  T value() {
    T result;
    std::memcpy(&result, take(sizeof result).data(), sizeof result);
    return result;
  }
  std::span<const std::byte> string() { return take(value()); }
  std::string text();

 private:
  std::span<const std::byte> take(std::uint64_t count);

  std::span<const std::byte> rest_;
  std::uint64_t version_ = 0;
};

/// A large file of another kind is refused by its first bytes, before it is read whole.
std::vector<std::byte> read_container(const std::filesystem::path& path, FileKind kind);

}  // namespace weft::runtime
