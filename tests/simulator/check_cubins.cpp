// Compiles the CUDA sources in a WEFT_DUMP folder with the real NVRTC, which needs no GPU, and
// fails if one does not compile or spills registers.
//
//     weft_check_cubins [--nvrtc MAJOR.MINOR] FOLDER ARCHITECTURE...      such as: dump 80 90
//
// The log of each compilation that succeeds stays beside its source, and a later run trusts it.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <string>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "runtime/cuda/nvrtc.hpp"
#include "tests/scratch_folder.hpp"

namespace {

namespace fs = std::filesystem;
using weft::runtime::cuda::NvrtcVersion;

constexpr int skipped = 77;

/// The greatest number that stands just before `words` in ptxas's log, or -1.
int most(const std::string& log, const std::string& words) {
  int result = -1;
  for (std::size_t at = 0; (at = log.find(words, at + 1)) != std::string::npos;)
    result = std::max(result, std::atoi(&log[log.rfind(' ', at - 1)]));
  return result;
}

struct Outcome {
  bool compiles;
  std::string log;
};

/// A source is named by a hash of its text, so a log never outlives what it describes.
Outcome outcome_of(const fs::path& source, int architecture, const NvrtcVersion& nvrtc) {
  const fs::path kept = fs::path(source).replace_extension(
      fmt::format("sm_{}_{}_{}", architecture, nvrtc.major, nvrtc.minor));
  if (fs::exists(kept)) return {true, weft::test::read_file(kept)};
  const auto [image, log] = weft::runtime::cuda::compile(
      weft::test::read_file(source), {"a GPU", architecture, 1000 * nvrtc.major},
      std::array{"--ptxas-options=-v"});
  if (!image.empty()) weft::test::write_file(kept, log);
  return {!image.empty(), log};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::invalid_argument("usage: weft_check_cubins FOLDER ARCHITECTURE...");
  const std::string wanted = argv[1] == std::string("--nvrtc") ? argv[2] : "";
  if (!wanted.empty()) argc -= 2, argv += 2;
  const NvrtcVersion nvrtc =
      weft::runtime::cuda::newest_nvrtc(1000 * std::stoi(wanted.empty() ? "13" : wanted));
  const std::string found = fmt::format("{}.{}", nvrtc.major, nvrtc.minor);
  if (!wanted.empty() && found != wanted) throw std::runtime_error("the NVRTC found is " + found);
  int compiled = 0, failed = 0, with_stack = 0, registers = 0;
  for (const auto& entry : fs::directory_iterator(argv[1])) {
    if (entry.path().extension() != ".cu") continue;
    for (const char* architecture : std::span(argv + 2, argc - 2)) {
      const auto [compiles, log] = outcome_of(entry.path(), std::atoi(architecture), nvrtc);
      ++compiled;
      registers = std::max(registers, most(log, " registers"));
      with_stack += most(log, " bytes stack frame") > 0 ? 1 : 0;
      if (!compiles || most(log, " bytes spill stores") != 0) {
        ++failed;
        fmt::print("{} for sm_{}:\n{}\n", entry.path().string(), architecture, log);
      }
    }
  }
  fmt::print(
      "NVRTC {}, {} compilations: {} fail or spill, {} have a stack frame; at most {} registers\n",
      found, compiled, failed, with_stack, registers);
  return compiled > 0 && failed == 0 ? 0 : 1;
} catch (const weft::DeviceError& error) {
  fmt::print("skipped: {}\n", error.what());
  return skipped;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
