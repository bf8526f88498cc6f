// A graph is kept as one line of numbers: its variables and its key, after the architecture that it
// ran on. That is compact, and is also its form in a file.
#include "engine/bundles/recording.hpp"

#include <fcntl.h>

#include <bit>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <mutex>
#include <sstream>
#include <string>
#include <system_error>
#include <unordered_set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <weft/error.hpp>

#include "codegen/build_hash.hpp"
#include "engine/backend/compiler_threads.hpp"
#include "engine/graph/walk.hpp"
#include "runtime/system/file_descriptor.hpp"
#include "runtime/system/settings.hpp"

namespace weft::engine {
namespace {

using runtime::Digest;

/// Only a program that makes new kernels without end comes near this.
constexpr std::size_t most_recorded_bytes = std::size_t{64} << 20;

struct Recording {
  std::mutex mutex;
  std::unordered_set<Digest> seen;
  std::string lines;
  bool overflowed = false;
};

Recording& recording() {
  // Never destroyed: a host may still evaluate arrays while it exits.
  static Recording& instance = *new Recording;
  return instance;
}

Digest signature_of(const ir::Graph& graph, const Digest& kernels, int architecture) {
  std::vector<std::uint64_t> words{kernels.high, kernels.low};
  words.push_back(architecture);
  for (const ir::Node& node : graph.nodes) {
    words.push_back(std::bit_cast<std::int64_t>(
        Traits{node.kind, node.dtype, node.op, node.combine, node.liveness}));
    words.push_back(node.shape.size());
    if (node.kind == ir::Primitive::call) words.push_back(node.routine());
  }
  return Digest::of(std::as_bytes(std::span(words)));
}

void add_line(Recorded& recorded, const std::string& line) {
  std::istringstream in(line);
  in.imbue(std::locale::classic());
  if (int architecture = 0; in >> architecture && architecture != 0)
    recorded.architectures.insert(architecture);
  std::size_t count = 0;
  std::vector<int> variables;
  for (in >> count; in && count > 0; --count) in >> variables.emplace_back();
  recorded.graphs.push_back(decode(std::vector(std::istream_iterator<std::int64_t>(in), {})));
  recorded.graphs.back().variables = std::move(variables);
}

// One write to a file that is open for appending, so that any number of processes may share it.
void append_to_file(const std::filesystem::path& path, const std::string& line) {
  const std::string text =
      fmt::format("{} {}{}", codegen::build_hash, Digest::of(line).hex(), line);
  const runtime::FileDescriptor file(
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!file || !file.write(std::as_bytes(std::span(text)))) {
    throw IOError(fmt::format("WEFT_RECORD: cannot write '{}': {}", path.string(),
                              std::generic_category().message(errno)));
  }
}

}  // namespace

void record(const ir::Graph& graph, const Digest& kernels, int architecture) {
  const Digest signature = signature_of(graph, kernels, architecture);
  const auto no_fork = delay_fork();
  Recording& all = recording();
  const std::scoped_lock lock(all.mutex);
  if (all.seen.contains(signature)) return;
  const std::string line =
      fmt::format(" {} {} {} {}\n", architecture, graph.variables.size(),
                  fmt::join(graph.variables, " "), fmt::join(encode(graph), " "));
  if (const auto& path = runtime::settings().record; !path.empty()) append_to_file(path, line);
  all.overflowed = all.overflowed || all.lines.size() + line.size() > most_recorded_bytes;
  if (all.overflowed) return;
  all.lines += line;
  all.seen.insert(signature);
}

Recorded recorded_graphs() {
  const auto no_fork = delay_fork();
  Recording& all = recording();
  const std::scoped_lock lock(all.mutex);
  if (all.overflowed) {
    throw ValueError("save_bundle: this process has run too many different graphs to keep them");
  }
  Recorded recorded;
  std::istringstream lines(all.lines);
  for (std::string line; std::getline(lines, line);) add_line(recorded, line);
  return recorded;
}

Recorded read_recording(const std::filesystem::path& path) {
  std::ifstream file(path);
  Recorded recorded;
  std::unordered_set<std::string> seen;
  for (std::string build, checksum, line; file >> build >> checksum && std::getline(file, line);) {
    if (checksum != Digest::of(line + '\n').hex()) throw IOError("the recording is damaged");
    if (build != codegen::build_hash) throw IOError("the program uses another build of Weft");
    if (seen.insert(checksum).second) add_line(recorded, line);
  }
  return recorded;
}

}  // namespace weft::engine
