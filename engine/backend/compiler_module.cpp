#include "engine/backend/compiler_module.hpp"

#include <atomic>
#include <filesystem>
#include <string>
#include <system_error>

#include <weft/error.hpp>

#include "codegen/build_hash.hpp"
#include "engine/backend/compiler_threads.hpp"
#include "runtime/system/library.hpp"
#include "runtime/system/settings.hpp"

namespace weft::engine {
namespace {

std::string find_module() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&find_module), &library) == 0) return codegen::compiler_file;
  std::error_code failure;
  std::filesystem::path file = std::filesystem::canonical(library.dli_fname, failure);
  if (failure) file = library.dli_fname;
  return file.replace_filename(codegen::compiler_file);
}

const std::string& module_path() {
  // Never destroyed: a host may still evaluate arrays while it exits.
  static const std::string& path = *new std::string(find_module());
  return path;
}

/// The loader may know libweft by a relative path, which holds only until the host changes folder.
[[gnu::constructor]] void find_module_at_load() { module_path(); }

const codegen::Compiler& load_module() {
  const std::string& path = module_path();
  require_room_to_compile();
  const void* symbol =
      runtime::Symbol(runtime::open_library(path.c_str()), codegen::compiler_symbol).address;
  if (symbol == nullptr) {
    const char* cause = dlerror();
    throw CompileError("the compiler module cannot be opened (" +
                       (cause != nullptr ? cause : path) + ")");
  }
  const auto& compiler = *static_cast<const codegen::Compiler*>(symbol);
  if (compiler.build_hash != codegen::build_hash) {
    throw CompileError("the compiler module " + path + " is from another build of Weft");
  }
  return compiler;
}

}  // namespace

const codegen::Compiler& open_compiler() {
  if (!runtime::settings().compile) throw CompileError("WEFT_COMPILE=0 forbids compiling");
  // Threads may race to open it. A lock of ours, held around the loader's, could deadlock with a
  // library that evaluates an array while it is being loaded.
  static std::atomic<const codegen::Compiler*> compiler;
  if (compiler == nullptr) compiler = &load_module();
  return *compiler;
}

}  // namespace weft::engine
