#include "runtime/system/library.hpp"

#include <sched.h>

#include <array>
#include <cstdlib>
#include <initializer_list>

#include <fmt/format.h>

#include "runtime/system/cpu.hpp"

namespace weft::runtime {

// As they start, OpenBLAS and OpenMP may pin the thread that loads them to one core, and a library
// that was linked with -ffast-math turns on flush-to-zero.
void* open_library(const char* file) {
  const FloatMode mode;
  std::array<cpu_set_t, 8> before{}, after{};
  sched_getaffinity(0, sizeof before, before.data());
  void* const library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
  sched_getaffinity(0, sizeof after, after.data());
  if (!CPU_EQUAL_S(sizeof before, before.data(), after.data()))
    sched_setaffinity(0, sizeof before, before.data());
  return library;
}

void* open_from_toolkit(const char* file) {
  if (void* const handle = open_library(file)) return handle;
  for (const char* root : std::initializer_list<const char*>{
           secure_getenv("CUDA_HOME"), secure_getenv("CUDA_PATH"), "/usr/local/cuda"}) {
    if (root == nullptr || *root != '/') continue;
    for (const char* folder : {"lib64", "lib"}) {
      const std::string path = fmt::format("{}/{}/{}", root, folder, file);
      if (void* const handle = open_library(path.c_str())) return handle;
    }
  }
  return nullptr;
}

}  // namespace weft::runtime
