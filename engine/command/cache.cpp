// `weft cache` and `weft info`.
#include <unistd.h>

#include <cerrno>
#include <ctime>

#include <fmt/chrono.h>

#include "engine/command/actions.hpp"
#include "engine/command_services.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/system/file.hpp"
#include "runtime/system/settings.hpp"

namespace weft::command {
namespace {

using runtime::CacheFolder;
using runtime::settings;
using Entries = std::vector<CacheFolder::Entry>;

CacheFolder open_cache() {
  const std::filesystem::path& directory = settings().cache_directory;
  return runtime::naming_errors("the cache", directory, [&] { return CacheFolder(directory); });
}

std::uint64_t bytes_of(const Entries& entries) {
  std::uint64_t bytes = 0;
  for (const auto& entry : entries) bytes += entry.bytes;
  return bytes;
}

std::string summary(const Entries& entries) {
  return fmt::format("{} {}, {} KiB", entries.size(), entries.size() == 1 ? "entry" : "entries",
                     bytes_of(entries) >> 10);
}

int remove(const CacheFolder& folder, const Entries& entries) {
  for (const auto& entry : entries) folder.remove(entry);
  fmt::print("removed {}\n", summary(entries));
  return 0;
}

std::string describe_cache() try {
  if (settings().cache_max_bytes == 0) return "none: WEFT_CACHE_MAX_MB is 0";
  const Entries entries = open_cache().entries();
  const std::string path = settings().cache_directory;
  const bool read_only = eaccess(path.c_str(), W_OK) != 0 && errno != ENOENT;
  return fmt::format("{} ({} of {} MiB{})", path, summary(entries),
                     settings().cache_max_bytes >> 20, read_only ? ", read-only" : "");
} catch (const IOError& error) {
  return fmt::format("none: {}", error.what());
}

}  // namespace

int info() {
  auto rows = detail::describe_devices();
  rows.emplace(rows.begin(), "version", WEFT_VERSION);
  rows.emplace_back("cache", describe_cache());
  if (!settings().bundle.empty()) rows.emplace_back("bundle", settings().bundle);
  for (const auto& [name, text] : rows) fmt::print("{:<9} {}\n", name, text);
  return 0;
}

int list_cache() {
  const Entries entries = open_cache().entries();
  for (const auto& entry : entries) {
    const std::time_t seconds = entry.last_used.first;
    std::tm last_used{};
    localtime_r(&seconds, &last_used);
    fmt::print("{:%F %T} {:>6} KiB  {}\n", last_used, entry.bytes >> 10, entry.name);
  }
  fmt::print("{}\n", summary(entries));
  return 0;
}

int verify_cache() {
  const CacheFolder folder = open_cache();
  const Entries entries = folder.entries();
  int damaged = 0;
  for (const auto& entry : entries) {
    if (folder.is_intact(entry)) continue;
    fmt::print("damaged: {}\n", entry.name);
    ++damaged;
  }
  fmt::print("{}; {} damaged\n", summary(entries), damaged);
  return damaged == 0 ? 0 : failure;
}

int prune_cache(std::optional<std::uint64_t> max_megabytes) {
  const std::uint64_t limit = max_megabytes ? *max_megabytes << 20 : settings().cache_max_bytes;
  const CacheFolder folder = open_cache();
  Entries intact, doomed;
  for (const auto& entry : folder.entries()) {
    (folder.is_intact(entry) ? intact : doomed).push_back(entry);
  }
  std::uint64_t bytes = bytes_of(intact);
  for (auto oldest = intact.begin(); bytes > limit; ++oldest) {
    bytes -= oldest->bytes;
    doomed.push_back(*oldest);
  }
  return remove(folder, doomed);
}

int clear_cache() {
  const CacheFolder folder = open_cache();
  return remove(folder, folder.entries());
}

}  // namespace weft::command
