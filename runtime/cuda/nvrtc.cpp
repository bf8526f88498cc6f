#include "runtime/cuda/nvrtc.hpp"

#include <nvrtc.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <memory>
#include <utility>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "runtime/system/library.hpp"

namespace weft::runtime::cuda {
namespace {

namespace fs = std::filesystem;

constexpr int newest_major = 13;

struct Nvrtc : Library, NvrtcVersion {
  using Library::Library;

  void check(const char* name, nvrtcResult result) const {
    if (result == NVRTC_SUCCESS) return;
    const std::string what = fmt::format("{} gives {}", name, nvrtcGetErrorString(result));
    if (result == NVRTC_ERROR_OUT_OF_MEMORY) throw OutOfMemory(what);
    throw CompileError(what);
  }

  bool at_least(int wanted_major, int wanted_minor) const {
    return std::pair(major, minor) >= std::pair(wanted_major, wanted_minor);
  }

  WEFT_IMPORT(nvrtcVersion);
  WEFT_IMPORT(nvrtcGetErrorString);
  WEFT_IMPORT(nvrtcGetNumSupportedArchs);
  WEFT_IMPORT(nvrtcGetSupportedArchs);
  WEFT_IMPORT(nvrtcCreateProgram);
  WEFT_IMPORT(nvrtcDestroyProgram);
  WEFT_IMPORT(nvrtcCompileProgram);
  WEFT_IMPORT(nvrtcGetProgramLogSize);
  WEFT_IMPORT(nvrtcGetProgramLog);
  WEFT_IMPORT(nvrtcGetCUBINSize);
  WEFT_IMPORT(nvrtcGetCUBIN);
  WEFT_IMPORT(nvrtcGetPTXSize);
  WEFT_IMPORT(nvrtcGetPTX);
};

/// NVRTC opens this by name alone, which fails in a folder that the loader does not search. If it
/// is not beside NVRTC either, the first compilation says so.
void preload_builtins(const Nvrtc& nvrtc) {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(nvrtc.nvrtcVersion), &library) == 0) return;
  const std::string name = fmt::format("libnvrtc-builtins.so.{}.{}", nvrtc.major, nvrtc.minor);
  open_library(fs::path(library.dli_fname).replace_filename(name).c_str());
}

/// Null if it is not installed. It is never destroyed: a host may still evaluate while it exits.
const Nvrtc* open_nvrtc(const char* file) {
  void* const handle = open_from_toolkit(file);
  if (handle == nullptr) return nullptr;
  auto nvrtc = std::make_unique<Nvrtc>(handle);
  if (!nvrtc->missing.empty())
    throw DeviceError(nvrtc->missing + " is missing: install the NVRTC of CUDA 12 or 13");
  nvrtc->check("nvrtcVersion", nvrtc->nvrtcVersion(&nvrtc->major, &nvrtc->minor));
  preload_builtins(*nvrtc);
  int count = 0;
  nvrtc->check("nvrtcGetNumSupportedArchs", nvrtc->nvrtcGetNumSupportedArchs(&count));
  nvrtc->architectures.resize(count);
  nvrtc->check("nvrtcGetSupportedArchs",
               nvrtc->nvrtcGetSupportedArchs(nvrtc->architectures.data()));
  return nvrtc.release();
}

/// Opens the library at the first call that finds it.
template <int major>
const Nvrtc* installed() {
  static std::atomic<const Nvrtc*> opened;
  if (opened == nullptr) opened = open_nvrtc(fmt::format("libnvrtc.so.{}", major).c_str());
  return opened;
}

/// The latest whose cubins run on the GPU, else the latest that is earlier, for PTX, else 0.
int architecture_for(const Properties& gpu, const Nvrtc& nvrtc) {
  std::pair best(false, 0);
  for (const int known : nvrtc.architectures) {
    if (known <= gpu.architecture)
      best = std::max(best, {cubin_runs_on(known, gpu.architecture), known});
  }
  return best.second;
}

/// Why this NVRTC does not serve the GPU, or nothing. A driver loads no code from a later major
/// version than its own.
std::string objection(const Nvrtc& nvrtc, const Properties& gpu) {
  if (const int driver = gpu.driver_version / 1000; nvrtc.major > driver) {
    return fmt::format(
        "NVRTC {}.{} is too new for a driver for CUDA {}: upgrade the driver, or set "
        "CUDA_HOME to a toolkit of that version",
        nvrtc.major, nvrtc.minor, driver);
  }
  if (architecture_for(gpu, nvrtc) != 0) return "";
  return fmt::format(
      "NVRTC {}.{} no longer compiles for {}, an sm_{}: set CUDA_HOME to an older "
      "toolkit",
      nvrtc.major, nvrtc.minor, gpu.name, gpu.architecture);
}

/// The newest that serves the GPU.
const Nvrtc& nvrtc_for(const Properties& gpu) {
  std::string reason =
      "there is no NVRTC to compile CUDA kernels with: install the CUDA toolkit, 12 or 13, and set "
      "CUDA_HOME to it, or put the folder of libnvrtc.so.12 or .13 in LD_LIBRARY_PATH";
  for (const auto open : {installed<newest_major>, installed<newest_major - 1>}) {
    const Nvrtc* const nvrtc = open();
    if (nvrtc != nullptr && (reason = objection(*nvrtc, gpu)).empty()) return *nvrtc;
  }
  throw DeviceError(reason);
}

/// One of a program's outputs, each of which has a function for its size and one for its bytes.
template <class Bytes>
Bytes output(const Nvrtc& nvrtc, nvrtcProgram program, decltype(&nvrtcGetPTXSize) get_size,
             decltype(&nvrtcGetPTX) get) {
  std::size_t size = 0;
  nvrtc.check("measuring NVRTC's output", get_size(program, &size));
  Bytes bytes(size, {});
  nvrtc.check("reading NVRTC's output", get(program, reinterpret_cast<char*>(bytes.data())));
  return bytes;
}

Compilation run_nvrtc(const Nvrtc& nvrtc, const std::string& source,
                      std::span<const char* const> options, bool cubin) {
  nvrtcProgram program = nullptr;
  nvrtc.check("nvrtcCreateProgram",
              nvrtc.nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
      &program, nvrtc.nvrtcDestroyProgram);
  const nvrtcResult result =
      nvrtc.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());

  using Image = std::vector<std::byte>;
  Compilation done;
  done.log =
      output<std::string>(nvrtc, program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog);
  std::erase(done.log, '\0');
  if (result != NVRTC_SUCCESS) {
    done.log = fmt::format("{}\n{}", nvrtc.nvrtcGetErrorString(result), done.log);
  } else if (cubin) {
    done.image = output<Image>(nvrtc, program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN);
  } else {
    done.image = output<Image>(nvrtc, program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX);
  }
  return done;
}

}  // namespace

NvrtcVersion newest_nvrtc(int driver_version) { return nvrtc_for({"a GPU", 90, driver_version}); }

Compilation compile(const std::string& source, const Properties& gpu,
                    std::span<const char* const> more_options) {
  const Nvrtc& nvrtc = nvrtc_for(gpu);

  const int architecture = architecture_for(gpu, nvrtc);
  const bool cubin = cubin_runs_on(architecture, gpu.architecture);
  const std::string target = fmt::format("-arch={}_{}", cubin ? "sm" : "compute", architecture);
  std::vector<const char*> options(std::begin(language_options), std::end(language_options));
  options.push_back(target.c_str());
  // Left alone, NVRTC raises the whole process's stack limit, and keeps a cache of its own.
  if (nvrtc.at_least(12, 4)) options.push_back("--modify-stack-limit=false");
  if (nvrtc.at_least(12, 9)) options.push_back("--no-cache");
  options.insert(options.end(), more_options.begin(), more_options.end());

  if (cubin) options.push_back("--ptxas-options=--warn-on-spills");
  Compilation done = run_nvrtc(nvrtc, source, options, cubin);
  if (done.log.find("spilled") == std::string::npos) return done;
  // ptxas has spilled a few registers to make room for another block. This lets it have them.
  options.push_back("-DLEAST_BLOCKS=1");
  return run_nvrtc(nvrtc, source, options, cubin);
}

}  // namespace weft::runtime::cuda
