#include "runtime/routines/toolkit.hpp"

#include <fmt/format.h>
#include <weft/error.hpp>

#include "runtime/cuda/gpu.hpp"

namespace weft::runtime {

ToolkitLibrary::ToolkitLibrary(int device, const char* file_13, const char* file_12,
                               int out_of_memory, const char* advice)
    : out_of_memory_(out_of_memory), advice_(advice) {
  const bool is_new = cuda::gpu(device).properties().driver_version >= 13000;
  handle_ = is_new ? open_from_toolkit(file_13) : nullptr;
  if (handle_ == nullptr) handle_ = open_from_toolkit(file_12);
  files_ = is_new ? fmt::format("{} or {}", file_13, file_12) : file_12;
}

void ToolkitLibrary::require(const char* operation) const {
  if (is_open()) return;
  throw MissingLibrary(fmt::format(
      "{}: on a GPU this needs {}, from the CUDA toolkit; set CUDA_HOME or LD_LIBRARY_PATH",
      operation, files_));
}

void* ToolkitLibrary::find(const std::string& name) const {
  if (void* const address = Symbol(handle_, name)) return address;
  throw MissingLibrary(fmt::format("{} has no function {}", files_, name));
}

void ToolkitLibrary::check(int device, const std::string& name, int status) const {
  if (status == out_of_memory_)
    throw OutOfMemory(fmt::format("cuda:{}: {} has run out of memory", device, name));
  if (status != 0)
    throw DeviceError(
        fmt::format("cuda:{}: {} gives the status {}{}", device, name, status, advice_));
}

}  // namespace weft::runtime
