#include "engine/io/libzip.hpp"

#include <dlfcn.h>

#include <string>

#include <weft/error.hpp>

namespace weft::io {
namespace {

void* found(void* address) {
  if (address) return address;
  const char* cause = dlerror();
  throw IOError(std::string(".npz files need libzip: ") + (cause ? cause : WEFT_ZIP_SONAME));
}

Libzip open_libzip() {
  void* library = found(dlopen(WEFT_ZIP_SONAME, RTLD_LAZY | RTLD_LOCAL));
#define WEFT_LOOK_UP(name) \
  reinterpret_cast<decltype(&zip_##name)>(found(dlsym(library, "zip_" #name))),
  return {WEFT_LIBZIP_FUNCTIONS(WEFT_LOOK_UP)};
#undef WEFT_LOOK_UP
}

}  // namespace

const Libzip& libzip() {
  static const Libzip functions = open_libzip();
  return functions;
}

}  // namespace weft::io
