// What libweft_llvm.so exports.
#include <exception>
#include <new>
#include <utility>

#include <llvm/Config/llvm-config.h>

#include "codegen/build_hash.hpp"
#include "codegen/cpu/compiler.hpp"
#include "codegen/llvm/builder/builder.hpp"
#include "codegen/llvm/compile.hpp"
#include "codegen/llvm/kernel.hpp"
#include "codegen/llvm/whole_loop.hpp"

namespace weft::codegen {
namespace {

Compilation compile_step(const ir::Step& step, CpuTarget target, bool with_listings) {
  Compilation result;
  Listings listings;
  try {
    Builder builder(target);
    if (const auto* kernel = std::get_if<ir::Kernel>(&step.work)) {
      emit_kernel(builder, *kernel);
    } else {
      emit_whole_loop(builder, step);
    }
    result.image = compile(builder, with_listings ? &listings : nullptr);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    result.error = error.what();
  }
  result.llvm_ir = std::move(listings.llvm_ir);
  result.assembly = std::move(listings.assembly);
  return result;
}

}  // namespace

constinit const Compiler weft_compiler{build_hash.data(), compile_step, LLVM_VERSION_STRING};

}  // namespace weft::codegen

// The linker sends the module's calls to __cxa_atexit here, so that LLVM's static objects are never
// destroyed. Loaded last, they would go first, while the host's destructors may still compile.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int __wrap___cxa_atexit(void (*)(void*), void*, void*) { return 0; }
