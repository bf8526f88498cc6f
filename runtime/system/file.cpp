#include "runtime/system/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <system_error>

#include <fmt/format.h>

#include "runtime/system/thread_id.hpp"

namespace weft::runtime {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void raise_last_error() { throw IOError(std::generic_category().message(errno)); }

void require_regular(const struct stat& status) {
  if (S_ISDIR(status.st_mode)) throw IOError("it is a directory");
  if (!S_ISREG(status.st_mode)) throw IOError("not a regular file");
}

/// Saving through a link replaces what it points to, which need not exist yet, and keeps the link.
fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;  // as in Linux, so a loop is left for `stat` to report
  std::error_code not_a_link;
  for (int links = 0; links < most_links; ++links) {
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

}  // namespace

// O_NONBLOCK, or opening a named pipe would wait for a writer.
InputFile::InputFile(const fs::path& path)
    : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status = {};
  if (!file_ || fstat(file_.number(), &status) != 0) raise_last_error();
  require_regular(status);
  size_ = status.st_size;
}

std::shared_ptr<const std::byte> InputFile::map() const {
  void* const start = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file_.number(), 0);
  if (start == MAP_FAILED) raise_last_error();
  return {static_cast<std::byte*>(start),
          [size = size_](std::byte* mapped) { munmap(mapped, size); }};
}

void InputFile::read(std::span<std::byte> bytes) {
  if (!file_.read_at(position_, bytes)) raise_last_error();
  position_ += bytes.size();
}

DraftFile::DraftFile(const fs::path& destination) : destination_(follow_links(destination)) {
  struct stat existing = {};
  const bool replacing = stat(destination_.c_str(), &existing) == 0;
  if (!replacing && errno != ENOENT) raise_last_error();
  if (replacing) {
    require_regular(existing);
    // A rename would replace even a file that its owner has made read-only.
    if (eaccess(destination_.c_str(), W_OK) != 0) raise_last_error();
  }

  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  path_ = destination_.parent_path() / fmt::format(".weft-{}-{}", thread_id(), now);
  const mode_t mode = replacing ? existing.st_mode & 0777 : 0666;
  file_ = FileDescriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file_) raise_last_error();
  if (replacing) fchmod(file_.number(), mode);  // gives back what the umask took away
}

DraftFile::~DraftFile() {
  if (!path_.empty()) unlink(path_.c_str());
}

void DraftFile::write(std::span<const std::byte> bytes) {
  if (!file_.write(bytes)) raise_last_error();
}

void DraftFile::commit() {
  if (!file_.close() || std::rename(path_.c_str(), destination_.c_str()) != 0) raise_last_error();
  path_.clear();
}

}  // namespace weft::runtime
