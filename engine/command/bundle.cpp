// `weft bundle`. The program and its children append the graphs that they run to one file, as they
// go, so it does not matter how they end. The compiling is done here, afterwards.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "engine/command/actions.hpp"
#include "engine/command_services.hpp"

namespace weft::command {
namespace {

namespace fs = std::filesystem;

/// A new, empty and private file, which is removed with this object.
class TemporaryFile {
 public:
  TemporaryFile() : path_(fs::absolute(fs::temp_directory_path()) / "weft-recording-XXXXXX") {
    const int file = mkstemp(path_.data());
    if (file < 0) throw IOError(fmt::format("cannot make '{}': {}", path_, std::strerror(errno)));
    close(file);
  }
  ~TemporaryFile() { unlink(path_.c_str()); }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// Gives the status that a shell would.
int run(std::span<char* const> program) {
  pid_t child = 0;
  if (const int cause =
          posix_spawnp(&child, program[0], nullptr, nullptr, program.data(), environ)) {
    fmt::print(stderr, "weft: cannot run '{}': {}\n", program[0], std::strerror(cause));
    return cause == ENOENT ? 127 : 126;
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw Error(fmt::format("cannot wait for it: {}", std::strerror(errno)));
  }
  status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  if (status != 0) {
    fmt::print(stderr, "weft: '{}' ended with status {}, so no bundle is written\n", program[0],
               status);
  }
  return status;
}

}  // namespace

int bundle(const std::string& output, const std::vector<std::string>& targets,
           std::span<char* const> program) {
  // The program may run for hours, so what would fail afterwards is tried first.
  detail::require_targets(targets);
  if (eaccess(fs::absolute(output).parent_path().c_str(), W_OK) != 0) {
    throw IOError(fmt::format("cannot write '{}': {}", output, std::strerror(errno)));
  }
  const TemporaryFile recording;
  setenv("WEFT_RECORD", recording.path().c_str(), 1);
  if (const int status = run(program); status != 0) return status;
  const std::size_t kernels = detail::bundle_recording(recording.path(), output, targets);
  fmt::print(stderr, "weft: wrote {}: {} kernels, {} KiB\n", output, kernels,
             fs::file_size(output) >> 10);
  return 0;
}

}  // namespace weft::command
