#include "runtime/cuda/library.hpp"

#include <cstdlib>
#include <initializer_list>

#include <fmt/format.h>

namespace weft::runtime::cuda {

void* open_from_toolkit(const char* file) {
  constexpr int mode = RTLD_NOW | RTLD_LOCAL;
  if (void* const handle = dlopen(file, mode)) return handle;
  for (const char* root : std::initializer_list<const char*>{
           secure_getenv("CUDA_HOME"), secure_getenv("CUDA_PATH"), "/usr/local/cuda"}) {
    if (root == nullptr || *root != '/') continue;
    for (const char* folder : {"lib64", "lib"}) {
      const std::string path = fmt::format("{}/{}/{}", root, folder, file);
      if (void* const handle = dlopen(path.c_str(), mode)) return handle;
    }
  }
  return nullptr;
}

}  // namespace weft::runtime::cuda
