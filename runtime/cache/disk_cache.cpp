// The folder holds one file for each entry, named by its key, and a ledger. The ledger's eight
// bytes are the running total of the entries' sizes, so that a store need not scan the folder.
// Locks are taken on single bytes of it, past its end, so they leave nothing behind.
//
// Nothing is flushed to the disk: an entry that a power cut has damaged fails its checksum.
#include "runtime/cache/disk_cache.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <memory>
#include <string>
#include <system_error>
#include <thread>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "runtime/system/settings.hpp"
#include "runtime/system/thread_id.hpp"

namespace weft::runtime {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view entry_suffix = ".kernel";
constexpr const char* ledger_name = "weft.ledger";
constexpr const char* no_directory = "none of WEFT_CACHE_DIR, XDG_CACHE_HOME and HOME is set";
constexpr const char* not_trusted = "other users can write to it";
constexpr std::uint64_t largest_entry = 256 << 20;
constexpr auto longest_wait = 10s;
constexpr off_t total_lock = 0;  // the ledger's byte that guards its total

/// O_NONBLOCK, so that a named pipe in an entry's place cannot hang the program.
constexpr int open_flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;

struct EntryHeader {
  std::array<char, 8> magic{'W', 'E', 'F', 'T', 'K', 'R', 'N', 'L'};
  std::uint64_t format_version = 1;
  Digest key;  ///< so that a file under the wrong name is a miss
  Digest checksum;

  bool operator==(const EntryHeader&) const = default;
};

EntryHeader header_for(const Digest& key, std::span<const std::byte> bytes) {
  return {.key = key, .checksum = Digest::of(bytes)};
}

std::string entry_name(const Digest& key) { return key.hex().append(entry_suffix); }

/// Also true of what a killed writer left, which is thus evicted in its turn. Any other file in the
/// folder is the user's.
bool is_entry_name(std::string_view name) {
  constexpr std::size_t digits = 32;
  return name.find_first_not_of("0123456789abcdef") == digits &&
         name.substr(digits).starts_with(entry_suffix);
}

std::uint64_t size_on_disk(std::uint64_t bytes) { return (bytes + 4095) / 4096 * 4096; }

/// Entries are code that will run, so nobody else may have been able to write them.
bool trusted(const struct stat& status) {
  return (status.st_uid == geteuid() || status.st_uid == 0) &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::string last_error() { return std::generic_category().message(errno); }

/// These locks belong to the open file, so they work between threads as between processes.
bool set_lock(const FileDescriptor& file, short type, off_t start, off_t length) {
  struct flock range = {};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = start;
  range.l_len = length;
  return fcntl(file.number(), F_OFD_SETLK, &range) == 0;
}

/// Opens the ledger and tries to lock one byte. It polls, since a blocking lock has no time limit.
FileDescriptor lock_ledger(const FileDescriptor& folder, off_t byte) {
  FileDescriptor ledger(openat(folder.number(), ledger_name, O_RDWR | O_CREAT | open_flags, 0600));
  const auto deadline = std::chrono::steady_clock::now() + longest_wait;
  for (auto pause = 50us; ledger && !set_lock(ledger, F_WRLCK, byte, 1);) {
    if ((errno != EAGAIN && errno != EACCES) || std::chrono::steady_clock::now() > deadline) break;
    std::this_thread::sleep_for(pause);
    pause = std::min(2 * pause, 1000us);
  }
  return ledger;
}

bool write_entry(const FileDescriptor& folder, const Digest& key,
                 std::span<const std::byte> bytes) {
  const std::string name = entry_name(key);
  const std::string draft = fmt::format(
      "{}.{}.{}", name, thread_id(), std::chrono::system_clock::now().time_since_epoch().count());
  FileDescriptor file(
      openat(folder.number(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | open_flags, 0600));
  if (!file) return false;

  const EntryHeader header = header_for(key, bytes);
  if (file.write(std::as_bytes(std::span(&header, 1))) && file.write(bytes) && file.close() &&
      renameat(folder.number(), draft.c_str(), folder.number(), name.c_str()) == 0) {
    return true;
  }
  const int cause = errno;
  unlinkat(folder.number(), draft.c_str(), 0);
  errno = cause;
  return false;
}

std::optional<std::vector<std::byte>> read_entry(const FileDescriptor& folder, const Digest& key,
                                                 bool is_use = true) {
  const FileDescriptor file(
      openat(folder.number(), entry_name(key).c_str(), O_RDONLY | open_flags));
  struct stat status = {};
  if (!file || fstat(file.number(), &status) != 0) return std::nullopt;
  const auto size = static_cast<std::uint64_t>(status.st_size);
  if (!S_ISREG(status.st_mode) || !trusted(status)) return std::nullopt;
  if (size < sizeof(EntryHeader) || size > largest_entry) return std::nullopt;

  EntryHeader header;
  std::vector<std::byte> bytes(size - sizeof header);
  if (!file.read_at(0, std::as_writable_bytes(std::span(&header, 1))) ||
      !file.read_at(sizeof header, bytes) || header != header_for(key, bytes)) {
    return std::nullopt;
  }
  // The time of last use is the time of change, since access times are often switched off.
  if (is_use) futimens(file.number(), nullptr);
  return bytes;
}

using Entry = CacheFolder::Entry;

std::vector<Entry> list_entries(const FileDescriptor& folder) {
  std::vector<Entry> entries;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(
      fdopendir(openat(folder.number(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)), closedir);
  if (!listing) return entries;
  while (const dirent* file = readdir(listing.get())) {
    struct stat status = {};
    if (is_entry_name(file->d_name) &&
        fstatat(folder.number(), file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                         size_on_disk(status.st_size),
                         file->d_name});
    }
  }
  return entries;
}

/// Gives the true total afterwards. A full cache is cut well below its limit, so that many stores
/// pass before the next scan.
std::uint64_t evict(const FileDescriptor& folder, std::uint64_t max_bytes) {
  std::vector<Entry> entries = list_entries(folder);
  std::uint64_t total = 0;
  for (const Entry& entry : entries) total += entry.bytes;
  if (total <= max_bytes) return total;

  std::ranges::sort(entries, {}, &Entry::last_used);
  for (const Entry& entry : entries) {
    if (total <= max_bytes - max_bytes / 8) break;
    if (unlinkat(folder.number(), entry.name.c_str(), 0) == 0) total -= entry.bytes;
  }
  return total;
}

/// Replaced and deleted entries leave the ledger too high, which only brings the next scan nearer.
void account_for(const FileDescriptor& folder, std::uint64_t added, std::uint64_t max_bytes) {
  FileDescriptor ledger = lock_ledger(folder, total_lock);
  std::uint64_t total = 0;
  const auto stored = std::as_writable_bytes(std::span(&total, 1));
  const bool has_room = ledger.read_at(0, stored) && total <= max_bytes - added;
  total = has_room ? total + added : evict(folder, max_bytes);
  // A ledger that cannot be kept is better lost, since the next store then counts afresh.
  if (!ledger.write(stored)) unlinkat(folder.number(), ledger_name, 0);
  const DiskCache::Lock release(std::move(ledger));
}

}  // namespace

DiskCache::Lock::~Lock() {
  // Closing is not enough: a child forked meanwhile shares the open file, and so would keep it.
  if (file_) set_lock(file_, F_UNLCK, 0, 0);
}

DiskCache::DiskCache(std::filesystem::path directory, std::uint64_t max_bytes)
    : directory_(std::move(directory)), max_bytes_(max_bytes) {}

std::optional<std::vector<std::byte>> DiskCache::load(const Digest& key) noexcept try {
  const FileDescriptor folder = open_folder(false);
  return folder ? read_entry(folder, key) : std::nullopt;
} catch (const std::bad_alloc&) {
  return std::nullopt;
}

void DiskCache::store(const Digest& key, std::span<const std::byte> bytes) noexcept try {
  const std::uint64_t size = size_on_disk(sizeof(EntryHeader) + bytes.size());
  if (size > std::min(max_bytes_, largest_entry)) return;
  const FileDescriptor folder = open_folder(true);
  if (!folder) return;
  if (!write_entry(folder, key, bytes)) return warn(last_error());
  account_for(folder, size, max_bytes_);
} catch (const std::bad_alloc&) {
  warn("out of memory");
}

DiskCache::Lock DiskCache::lock(const Digest& key) noexcept try {
  const FileDescriptor folder = open_folder(true);
  if (!folder) return Lock();
  return Lock(lock_ledger(folder, total_lock + 1 + static_cast<off_t>(key.low >> 2)));
} catch (const std::bad_alloc&) {
  return Lock();
}

// The folder is opened and checked for each use, and its files are reached through that descriptor,
// so that it cannot be swapped for another between the check and the read.
FileDescriptor DiskCache::open_folder(bool create) {
  if (max_bytes_ == 0) return {};
  if (directory_.empty()) {
    warn(no_directory);
    return {};
  }
  const auto open_it = [&] {
    return FileDescriptor(open(directory_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  };
  FileDescriptor folder = open_it();
  if (!folder && errno == ENOENT) {
    if (!create) return {};
    std::filesystem::path made;
    for (const auto& part : directory_) {
      if (mkdir((made /= part).c_str(), 0700) != 0 && errno != EEXIST) {
        warn(last_error());
        return {};
      }
    }
    folder = open_it();
  }

  struct stat status = {};
  if (!folder || fstat(folder.number(), &status) != 0) {
    warn(last_error());
  } else if (!trusted(status)) {
    warn(not_trusted);
  } else {
    return folder;
  }
  return {};
}

void DiskCache::warn(std::string_view cause) {
  if (warned_.exchange(true)) return;
  std::fprintf(stderr, "weft: warning: kernels are not being cached in '%s': %.*s\n",
               directory_.c_str(), static_cast<int>(cause.size()), cause.data());
}

CacheFolder::CacheFolder(const std::filesystem::path& directory) {
  if (directory.empty()) throw IOError(no_directory);
  folder_ = FileDescriptor(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder_ && errno == ENOENT) return;
  struct stat status = {};
  if (!folder_ || fstat(folder_.number(), &status) != 0) throw IOError(last_error());
  if (!trusted(status)) throw IOError(not_trusted);
}

std::vector<Entry> CacheFolder::entries() const {
  std::vector<Entry> entries = folder_ ? list_entries(folder_) : std::vector<Entry>();
  std::ranges::sort(entries, {}, &Entry::last_used);
  return entries;
}

bool CacheFolder::is_intact(const Entry& entry) const {
  Digest key;
  const char* digits = entry.name.data();
  std::from_chars(digits, digits + 16, key.high, 16);
  std::from_chars(digits + 16, digits + 32, key.low, 16);
  return entry.name == entry_name(key) && read_entry(folder_, key, false).has_value();
}

void CacheFolder::remove(const Entry& entry) const {
  if (unlinkat(folder_.number(), entry.name.c_str(), 0) != 0 && errno != ENOENT) {
    throw IOError(fmt::format("cannot remove {}: {}", entry.name, last_error()));
  }
}

DiskCache& disk_cache() {
  // Never destroyed, like the settings.
  static DiskCache& cache = *new DiskCache(settings().cache_directory, settings().cache_max_bytes);
  return cache;
}

}  // namespace weft::runtime
