#include "runtime/system/code.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include <fmt/format.h>
#include <weft/error.hpp>

namespace weft::runtime {
namespace {

[[noreturn]] void fail(int cause, std::size_t bytes) {
  const std::string message =
      fmt::format("cannot map {} bytes of executable memory for a kernel: {}", bytes,
                  std::generic_category().message(cause));
  if (cause == ENOMEM) throw OutOfMemory(message);
  throw DeviceError(message);
}

}  // namespace

Code::Code(std::span<const std::byte> image) : bytes_(image.size()) {
  if (image.empty()) throw InternalError("a kernel's image is empty");
  start_ = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start_ == MAP_FAILED) fail(errno, bytes_);
  std::memcpy(start_, image.data(), bytes_);
  __builtin___clear_cache(static_cast<char*>(start_), static_cast<char*>(start_) + bytes_);
  if (mprotect(start_, bytes_, PROT_READ | PROT_EXEC) != 0) {
    const int cause = errno;
    munmap(start_, bytes_);
    fail(cause, bytes_);
  }
}

Code::~Code() { munmap(start_, bytes_); }

void Code::operator()(void* argument) const { reinterpret_cast<void (*)(void*)>(start_)(argument); }

}  // namespace weft::runtime
