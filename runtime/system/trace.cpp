#include "runtime/system/trace.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "runtime/system/cpu.hpp"
#include "runtime/system/file_descriptor.hpp"
#include "runtime/system/settings.hpp"
#include "runtime/system/thread_id.hpp"

namespace weft::runtime {
namespace {

constexpr std::string_view opening = "[", closing = "\n]\n";

bool write_text(const FileDescriptor& file, std::string_view text) {
  return file.write(std::as_bytes(std::span(text)));
}

[[noreturn]] void cannot_write(std::string_view setting, std::string_view path) {
  throw IOError(fmt::format("{}: cannot write '{}': {}", setting, path,
                            std::generic_category().message(errno)));
}

std::string start_trace() {
  std::string path = settings().trace;
  if (const std::size_t mark = path.rfind("%p"); mark != std::string::npos) {
    path.replace(mark, 2, std::to_string(getpid()));
  }
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file || !write_text(file, fmt::format("{}{}", opening, closing))) {
    cannot_write("WEFT_TRACE", path);
  }
  return path;
}

const std::string& trace_path() {
  // Never destroyed, like the settings.
  static const std::string& path = *new std::string(start_trace());
  return path;
}

double microseconds(TraceClock::duration time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

}  // namespace

bool is_tracing() { return !settings().trace.empty() && !trace_path().empty(); }

// The file is opened for each event, so that its lock holds between threads and forked children.
void trace(const TraceEvent& event, TraceClock::time_point start) noexcept try {
  const TraceClock::time_point end = TraceClock::now();
  const FloatMode mode;
  const std::string text = fmt::format(
      R"({{"ph":"X","cat":"{}","name":"{}","ts":{:.3f},"dur":{:.3f},"pid":{},"tid":{},"args":{{{}}}}})",
      event.category, event.name, microseconds(start.time_since_epoch()), microseconds(end - start),
      getpid(), thread_id(), event.arguments);
  const std::string first = fmt::format("\n{}{}", text, closing), later = "," + first;
  const FileDescriptor file(open(trace_path().c_str(), O_WRONLY | O_CLOEXEC));
  if (!file) return;
  flock(file.number(), LOCK_EX);
  const off_t end_of_events = lseek(file.number(), -std::ssize(closing), SEEK_END);
  if (end_of_events > 0) write_text(file, end_of_events == std::ssize(opening) ? first : later);
  flock(file.number(), LOCK_UN);  // closing would leave it to a child that was forked meanwhile
} catch (const std::exception&) {
}

void name_for_perf(const Code& code, std::string_view name) {
  const std::string path = fmt::format("/tmp/perf-{}.map", getpid());
  const FileDescriptor file(
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600));
  const auto start = reinterpret_cast<std::uintptr_t>(code.bytes().data());
  if (!file || !write_text(file, fmt::format("{:x} {:x} {}\n", start, code.bytes().size(), name))) {
    cannot_write("WEFT_PERF", path);
  }
}

}  // namespace weft::runtime
