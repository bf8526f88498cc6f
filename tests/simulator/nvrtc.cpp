// The stand-in for libnvrtc.so.12 or .13. Its images hold the target and the source, for the
// stand-in driver to compile.
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "tests/simulator/module.hpp"

struct _nvrtcProgram {  // NOLINT(readability-identifier-naming)
  std::string image, log{};
  bool has_cubin = false;
};

namespace {

constexpr int major_version = WEFT_NVRTC_MAJOR;
/// Those of 13.0 and of 12.8.
constexpr auto architectures = major_version == 13 ? std::array{75, 80, 86, 89, 90, 100, 110}
                                                   : std::array{70, 75, 80, 86, 90, 100, 101};

nvrtcResult size_of(const std::string& text, size_t* size) {
  *size = text.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult copy_out(const std::string& text, char* destination) {
  std::memcpy(destination, text.c_str(), text.size() + 1);
  return NVRTC_SUCCESS;
}

}  // namespace

nvrtcResult nvrtcVersion(int* major, int* minor) {
  const char* const chosen = std::getenv("WEFT_SIMULATOR_NVRTC");
  *major = chosen != nullptr ? std::atoi(chosen) : major_version;
  *minor = 0;
  return NVRTC_SUCCESS;
}

const char* nvrtcGetErrorString(nvrtcResult /*result*/) { return "the simulator's NVRTC refuses"; }

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = architectures.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* list) {
  std::ranges::copy(architectures, list);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* /*name*/,
                               int headers, const char* const* /*texts*/,
                               const char* const* /*names*/) {
  if (headers != 0) return NVRTC_ERROR_INVALID_INPUT;
  *program = new _nvrtcProgram{std::string(weft_simulator::image_mark) + source};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  const auto given = [&](std::string_view start) {
    return std::ranges::any_of(std::span(options, count),
                               [&](std::string_view option) { return option.starts_with(start); });
  };
  program->has_cubin = given("-arch=sm_");
  for (const std::string_view option : std::span(options, count)) {
    if (option.starts_with("-arch="))
      program->image.insert(0, std::string(option) + " cuda" + std::to_string(major_version) + ' ');
  }
  if (given("--fmad=false")) return NVRTC_SUCCESS;
  program->log = "the simulator never contracts, so it would hide what a GPU does";
  return NVRTC_ERROR_INVALID_OPTION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  return size_of(program->log, size);
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  return copy_out(program->log, log);
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  return program->has_cubin ? size_of(program->image, size) : NVRTC_ERROR_INVALID_PROGRAM;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  return copy_out(program->image, cubin);
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* size) {
  return size_of(program->image, size);
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* ptx) { return copy_out(program->image, ptx); }
