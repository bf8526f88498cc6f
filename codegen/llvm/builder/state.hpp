// What lies behind a Builder, for the files that implement it.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <llvm-c/Core.h>

#include "codegen/llvm/builder/builder.hpp"

namespace weft::codegen {

/// The name of the module's one function.
inline constexpr const char* entry_symbol = "kernel";

template <auto dispose>
struct Disposer {
  void operator()(auto* object) const { dispose(object); }
};

struct Builder::State {
  explicit State(CpuTarget target);

  CpuTarget target;
  std::unique_ptr<LLVMOpaqueContext, Disposer<LLVMContextDispose>> owned_context;
  LLVMContextRef context;
  LLVMModuleRef module;  ///< owned by the context
  LLVMValueRef function = nullptr;
  /// Where the next instruction goes, and where the next stack slot does.
  std::unique_ptr<LLVMOpaqueBuilder, Disposer<LLVMDisposeBuilder>> code, frame;
  std::map<std::vector<std::uint8_t>, LLVMValueRef> tables;
  bool finished = false, has_local_buffers = false;
  std::string errors;  ///< that LLVM has reported

  LLVMTypeRef type_of(Type type) const;
  LLVMTypeRef pointer_type() const { return LLVMPointerTypeInContext(context, 0); }

  LLVMValueRef declare_intrinsic(std::string_view name, std::span<LLVMTypeRef> overloads) const;
  /// Calls a declared function, after checking the arguments against its parameters.
  LLVMValueRef call(LLVMValueRef callee, std::span<LLVMValueRef> arguments) const;
  void annotate(LLVMValueRef instruction, std::string_view kind,
                std::span<LLVMMetadataRef> fields) const;
  LLVMValueRef int32_constant(int number) const;
};

/// Throws InternalError, naming the operation and the types that it cannot take.
[[noreturn]] void misuse(std::string_view operation, std::initializer_list<Type> types);

/// The state of the value's builder. Throws InternalError for an empty Value.
Builder::State& state_of(Value value);

/// A Value as it is, or a number as a scalar constant of `dtype`.
Value resolve(Builder& builder, const Term& term, DType dtype);

/// Whether every lane is known to hold `number`.
bool is_known(Value value, std::int64_t number);

}  // namespace weft::codegen
