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
auto triple_of(CpuTarget target) {
  const char* name = target.architecture == Architecture::x86_64 ? "x86_64-unknown-linux-gnu"
                                                                 : "aarch64-unknown-linux-gnu";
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
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
}

Machine make_machine(CpuTarget target) {
  static std::once_flag started;
  std::call_once(started, start_llvm);
  std::string problem;
  const llvm::Target* back_end = llvm::TargetRegistry::lookupTarget(triple_of(target), problem);
  if (back_end == nullptr) throw CompileError("LLVM failed: " + problem);

  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  options.LoopAlignment = 32;
  // An x86 level is a processor to LLVM. Early Cortex-A53s multiply wrongly just after a load.
  const bool is_x86 = target.architecture == Architecture::x86_64;
  return Machine(back_end->createTargetMachine(triple_of(target), is_x86 ? target.name : "generic",
                                               is_x86 ? "" : "+neon,+fix-cortex-a53-835769",
                                               options, llvm::Reloc::PIC_, llvm::CodeModel::Small));
}

/// A machine serves one thread at a time, and is kept because it builds large tables on first use.
class MachinePool {
 public:
  Machine take(CpuTarget target) {
    if (const std::scoped_lock lock(mutex_); auto idle = idle_.extract(target.name)) {
      return std::move(idle.mapped());
    }
    return make_machine(target);
  }

  void give_back(CpuTarget target, Machine machine) {
    const std::scoped_lock lock(mutex_);
    idle_.emplace(target.name, std::move(machine));
  }

 private:
  std::mutex mutex_;
  std::multimap<std::string_view, Machine> idle_;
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

void configure(llvm::Module& module, const llvm::TargetMachine& machine, CpuTarget target) {
  module.setTargetTriple(triple_of(target));
  module.setDataLayout(machine.createDataLayout());
  llvm::Function& kernel = *module.getFunction(entry_symbol);
  kernel.setDoesNotThrow();
  kernel.addFnAttr("no-builtins");
  kernel.addFnAttr("probe-stack", "inline-asm");
  // Left to itself, LLVM splits 512-bit vectors in two.
  const std::string vector_bits = std::to_string(8 * target.vector_bytes);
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
    throw CompileError("LLVM failed: it cannot write code for this target");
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
