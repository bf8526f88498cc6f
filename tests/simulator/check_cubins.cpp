// Compiles the CUDA sources in a WEFT_DUMP folder with the real NVRTC, which needs no GPU, and
// fails if one does not compile or spills registers.
//
//     weft_check_cubins FOLDER ARCHITECTURE...      such as: weft_check_cubins dump 80 90
#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <string>

#include <fmt/core.h>
#include <weft/error.hpp>

#include "runtime/cuda/nvrtc.hpp"
#include "tests/scratch_folder.hpp"

namespace {

constexpr int skipped = 77;

/// The greatest number that stands just before `words` in ptxas's log, or -1.
int most(const std::string& log, const std::string& words) {
  int result = -1;
  for (std::size_t at = 0; (at = log.find(words, at + 1)) != std::string::npos;)
    result = std::max(result, std::atoi(&log[log.rfind(' ', at - 1)]));
  return result;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::invalid_argument("usage: weft_check_cubins FOLDER ARCHITECTURE...");
  int compiled = 0, failed = 0, with_stack = 0, registers = 0;
  for (const auto& entry : std::filesystem::directory_iterator(argv[1])) {
    if (entry.path().extension() != ".cu") continue;
    for (const char* architecture : std::span(argv + 2, argc - 2)) {
      const auto [image, log] = weft::runtime::cuda::compile(
          weft::test::read_file(entry.path()), {"a GPU", std::atoi(architecture), 13000},
          std::array{"--ptxas-options=-v"});
      ++compiled;
      registers = std::max(registers, most(log, " registers"));
      with_stack += most(log, " bytes stack frame") > 0 ? 1 : 0;
      if (image.empty() || most(log, " bytes spill stores") != 0) {
        ++failed;
        fmt::print("{} for sm_{}:\n{}\n", entry.path().string(), architecture, log);
      }
    }
  }
  fmt::print("{} compilations: {} fail or spill, {} have a stack frame; at most {} registers\n",
             compiled, failed, with_stack, registers);
  return compiled > 0 && failed == 0 ? 0 : 1;
} catch (const weft::DeviceError& error) {
  fmt::print("skipped: {}\n", error.what());
  return skipped;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
