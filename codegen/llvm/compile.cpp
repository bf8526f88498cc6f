// The only file that includes LLVM's C++ headers: the C interface cannot align loops, nor run
// passes without linking every pass there is.
#include "codegen/llvm/compile.hpp"

#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <span>
#include <tuple>

#include <llvm-c/Target.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar.h>
#include <llvm/Transforms/Utils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <weft/error.hpp>

#include "codegen/llvm/builder/state.hpp"
#include "codegen/llvm/link.hpp"

namespace weft::codegen {
namespace {

using Machine = std::unique_ptr<llvm::TargetMachine>;

/// LLVM 21 began to take a triple as an object, in place of text.
auto triple() {
  constexpr const char* name = "x86_64-unknown-linux-gnu";
#if LLVM_VERSION_MAJOR >= 21
  return llvm::Triple(name);
#else
  return name;
#endif
}

void start_llvm() {
  // LLVM ends the process if these handlers return, so they throw through its frames instead.
  llvm::install_fatal_error_handler([](void*, const char* reason, bool) {
    throw CompileError(std::string("LLVM failed: ") + reason);
  });
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
}

Machine make_machine(Target target) {
  static std::once_flag started;
  std::call_once(started, start_llvm);
  if (target.level < 2 || target.level > 4) {
    throw CompileError("there is no x86-64 level " + std::to_string(target.level) +
                       " to compile for");
  }
  std::string problem;
  const llvm::Target* x86 = llvm::TargetRegistry::lookupTarget(triple(), problem);
  if (x86 == nullptr) throw CompileError("LLVM failed: " + problem);

  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  options.LoopAlignment = 32;
  return Machine(x86->createTargetMachine(triple(), "x86-64-v" + std::to_string(target.level), "",
                                          options, llvm::Reloc::PIC_, llvm::CodeModel::Small));
}

/// A machine serves one thread at a time, and is kept because it builds large tables on first use.
class MachinePool {
 public:
  Machine take(Target target) {
    if (const std::scoped_lock lock(mutex_); auto idle = idle_.extract(target.level)) {
      return std::move(idle.mapped());
    }
    return make_machine(target);
  }

  void give_back(Target target, Machine machine) {
    const std::scoped_lock lock(mutex_);
    idle_.emplace(target.level, std::move(machine));
  }

 private:
  std::mutex mutex_;
  std::multimap<int, Machine> idle_;
};

MachinePool& machines() {
  // Never destroyed: a host may still evaluate arrays while it exits.
  static MachinePool& pool = *new MachinePool;
  return pool;
}

void verify(const llvm::Module& module) {
  std::string problem;
  llvm::raw_string_ostream stream(problem);
  if (llvm::verifyModule(module, &stream)) {
    throw InternalError("code generation made malformed LLVM IR: " + problem);
  }
}

void configure(llvm::Module& module, const llvm::TargetMachine& machine, Target target) {
  module.setTargetTriple(triple());
  module.setDataLayout(machine.createDataLayout());
  llvm::Function& kernel = *module.getFunction(entry_symbol);
  kernel.setDoesNotThrow();
  kernel.addFnAttr("no-builtins");
  kernel.addFnAttr("probe-stack", "inline-asm");
  // Left to itself, LLVM splits 512-bit vectors in two.
  const std::string vector_bits = std::to_string(8 * target.vector_bytes());
  kernel.addFnAttr("prefer-vector-width", vector_bits);
  kernel.addFnAttr("min-legal-vector-width", vector_bits);
}

/// The IR arrives vectorised and unrolled, so these only tidy it. None changes a float result.
void optimise(llvm::Module& module, const llvm::TargetMachine& machine, bool has_local_buffers) {
  llvm::legacy::PassManager passes;
  passes.add(llvm::createTargetTransformInfoWrapperPass(machine.getTargetIRAnalysis()));
  passes.add(llvm::createPromoteMemoryToRegisterPass());
  if (has_local_buffers) passes.add(llvm::createEarlyCSEPass()), passes.add(llvm::createSROAPass());
  passes.add(llvm::createEarlyCSEPass());
  passes.add(llvm::createLICMPass());
  passes.run(module);
}

std::string emit(llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType type) {
  llvm::SmallString<0> output;
  llvm::raw_svector_ostream stream(output);
  llvm::legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, stream, nullptr, type)) {
    throw CompileError("LLVM failed: it cannot write x86-64 code");
  }
  passes.run(module);
  return std::string(output);
}

std::string make_object(llvm::Module& module, llvm::TargetMachine& machine, Listings* listings) {
  if (listings != nullptr) {
    llvm::raw_string_ostream stream(listings->llvm_ir);
    module.print(stream, nullptr);
    // Emitting code alters a module.
    listings->assembly =
        emit(*llvm::CloneModule(module), machine, llvm::CodeGenFileType::AssemblyFile);
  }
  return emit(module, machine, llvm::CodeGenFileType::ObjectFile);
}

/// Without a handler, LLVM prints its warnings and exits on its errors.
void collect_error(LLVMDiagnosticInfoRef diagnostic, void* errors) {
  if (LLVMGetDiagInfoSeverity(diagnostic) != LLVMDSError) return;
  const std::unique_ptr<char, Disposer<LLVMDisposeMessage>> text(
      LLVMGetDiagInfoDescription(diagnostic));
  static_cast<std::string*>(errors)->append(" ").append(text.get());
}

}  // namespace

std::vector<std::byte> compile(Builder& builder, Listings* listings) {
  Builder::State& state = builder.state();
  llvm::Module& module = *llvm::unwrap(builder.finish());
  Machine machine = machines().take(state.target);
  verify(module);
  configure(module, *machine, state.target);
  LLVMContextSetDiagnosticHandler(state.context, collect_error, &state.errors);

  std::string object;
  try {
    optimise(module, *machine, state.has_local_buffers);
    object = make_object(module, *machine, listings);
  } catch (...) {
    // LLVM's frames unwound without their destructors, and may have left dangling pointers in
    // these two. Leaking them is safe, where destroying them is not.
    std::ignore = state.owned_context.release();
    std::ignore = machine.release();
    throw;
  }
  machines().give_back(state.target, std::move(machine));
  if (!state.errors.empty()) throw CompileError("LLVM failed:" + state.errors);
  return link_image(std::as_bytes(std::span(object)), entry_symbol);
}

}  // namespace weft::codegen
