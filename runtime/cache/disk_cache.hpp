// Compiled kernels, kept on disk from one run to the next.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/cache/digest.hpp"
#include "runtime/system/file_descriptor.hpp"

namespace weft::runtime {

/// A folder of entries that any number of threads and processes may share. Nothing here throws: a
/// fault is a miss, and the first one that keeps entries from being stored is a warning on stderr.
///
///     auto image = cache.load(key);
///     if (!image) {
///       const auto lock = cache.lock(key);
///       image = cache.load(key);  // whoever held the lock may have stored it
///       if (!image) cache.store(key, *(image = compile()));
///     }
class DiskCache {
 public:
  /// The right to fill one entry. It ends with this object, or with the process if that is killed.
  class [[nodiscard]] Lock {
   public:
    explicit Lock(FileDescriptor file = {}) : file_(std::move(file)) {}
    Lock(Lock&&) = default;
    ~Lock();

   private:
    FileDescriptor file_;
  };

  /// Touches nothing until it is used. With an empty `directory`, or no room, nothing is kept.
  DiskCache(std::filesystem::path directory, std::uint64_t max_bytes);

  const std::filesystem::path& directory() const { return directory_; }

  /// The bytes stored under `key`, if they are there and intact. Marks them as recently used.
  std::optional<std::vector<std::byte>> load(const Digest& key) noexcept;

  /// Adds or replaces an entry, and evicts the least recently used ones if the cache is then full.
  void store(const Digest& key, std::span<const std::byte> bytes) noexcept;

  /// Waits while another thread or process holds the lock on `key`. It only saves work, so it gives
  /// up on a holder that has been stopped for some seconds, and on a folder that cannot be locked.
  Lock lock(const Digest& key) noexcept;

 private:
  FileDescriptor open_folder(bool create);
  void warn(std::string_view cause);

  std::filesystem::path directory_;
  std::uint64_t max_bytes_;
  std::atomic<bool> warned_ = false;
};

/// A cache's folder as the `weft` command sees it. Nothing here counts as a use of an entry.
class CacheFolder {
 public:
  struct Entry {
    std::pair<std::time_t, long> last_used;  ///< seconds and nanoseconds
    std::uint64_t bytes;                     ///< on the disk
    std::string name;
  };

  /// A folder that does not exist is an empty one. One that cannot be used is an IOError.
  explicit CacheFolder(const std::filesystem::path& directory);

  /// The least recently used first, with any that a killed writer left unfinished.
  std::vector<Entry> entries() const;
  bool is_intact(const Entry& entry) const;
  /// Throws an IOError.
  void remove(const Entry& entry) const;

 private:
  FileDescriptor folder_;
};

/// The cache that the settings name. Throws a ValueError if one of them is malformed.
DiskCache& disk_cache();

}  // namespace weft::runtime
