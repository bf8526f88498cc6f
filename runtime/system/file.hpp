// Files that arrays are read from and written to. Their IOErrors give only the cause, and
// `naming_errors` adds the rest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <weft/error.hpp>

#include "runtime/system/file_descriptor.hpp"

namespace weft::runtime {

/// Runs `body`, and puts `what` and `name` in front of the message of any IOError from it.
/// A failed allocation is an OutOfMemory.
template <class Body>
auto naming_errors(std::string_view what, const auto& name, const Body& body) {
  return detail::allocating(what.substr(0, what.find(':')), [&] {
    try {
      return body();
    } catch (const IOError& error) {
      throw IOError(std::string(what) + " '" + std::string(name) + "': " + error.what());
    }
  });
}

/// A regular file, whose size is thus known before anything in it is believed.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  std::uint64_t size() const { return size_; }
  /// Fills `bytes` with the file's next ones.
  void read(std::span<std::byte> bytes);
  /// All of a file that is not empty, for reading. The mapping may outlive this.
  std::shared_ptr<const std::byte> map() const;

 private:
  FileDescriptor file_;
  std::uint64_t size_ = 0, position_ = 0;
};

/// A file written beside its destination, whose place it takes only once it is complete.
class DraftFile {
 public:
  explicit DraftFile(const std::filesystem::path& destination);
  ~DraftFile();
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  void write(std::span<const std::byte> bytes);
  void commit();

 private:
  std::filesystem::path destination_, path_;
  FileDescriptor file_;
};

}  // namespace weft::runtime
