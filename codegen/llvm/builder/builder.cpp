// The module under construction: its types, constants, calls and control flow.
#include "codegen/llvm/builder/builder.hpp"

#include <array>
#include <cmath>
#include <string>

#include <weft/error.hpp>

#include "codegen/llvm/builder/half.hpp"
#include "codegen/llvm/builder/state.hpp"

namespace weft::codegen {
namespace {

using State = Builder::State;

LLVMBasicBlockRef new_block(const State& state) {
  return LLVMAppendBasicBlockInContext(state.context, state.function, "");
}

/// Continues in `block`, which moves so that a listing reads in the order of emission.
void enter(const State& state, LLVMBasicBlockRef block) {
  LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(state.code.get()));
  LLVMPositionBuilderAtEnd(state.code.get(), block);
}

void jump(const State& state, LLVMBasicBlockRef block) { LLVMBuildBr(state.code.get(), block); }

void check_condition(Value condition) {
  if (!condition || condition.type != Type{bool_}) misuse("a branch", {condition.type});
}

void jump_if(Value condition, LLVMBasicBlockRef yes, LLVMBasicBlockRef no,
             Likely likely = Likely::unknown) {
  check_condition(condition);
  const State& state = state_of(condition);
  LLVMValueRef branch = LLVMBuildCondBr(state.code.get(), condition.raw, yes, no);
  if (likely == Likely::unknown) return;
  const auto weight = [&](Likely side) {
    return LLVMValueAsMetadata(state.int32_constant(side == likely ? 2000 : 1));
  };
  constexpr std::string_view tag = "branch_weights";
  std::array fields{LLVMMDStringInContext2(state.context, tag.data(), tag.size()),
                    weight(Likely::yes), weight(Likely::no)};
  state.annotate(branch, "prof", fields);
}

LLVMValueRef scalar_constant(const State& state, DType dtype, const Term& number) {
  LLVMTypeRef type = state.type_of({dtype});
  if (detail::is_float(dtype)) return LLVMConstReal(type, number.real);
  if (number.real != std::trunc(number.real)) misuse("a fractional constant", {{dtype}});
  if (dtype == bool_) return LLVMConstInt(type, number.real != 0 ? 1 : 0, 0);
  // A Term made from a double has only its real part.
  const auto bits =
      static_cast<std::uint64_t>(number.integer != 0 ? number.integer : std::llround(number.real));
  return LLVMConstInt(type, bits & (~std::uint64_t{0} >> (64 - 8 * itemsize(dtype))), 0);
}

Value loop_bound(Builder& builder, const Term& term) {
  const Value bound = resolve(builder, term, int64);
  if (bound.type != Type{int64}) misuse("a loop", {bound.type});
  return bound;
}

}  // namespace

void misuse(std::string_view operation, std::initializer_list<Type> types) {
  std::string message = "code generation: " + std::string(operation) + " cannot take";
  for (const Type& type : types) {
    message += &type == types.begin() ? " " : ", ";
    message += detail::name_of(type.dtype);
    if (type.lanes != 1) message += " x " + std::to_string(type.lanes);
  }
  throw InternalError(message);
}

State& state_of(Value value) {
  if (!value) throw InternalError("code generation: a value is used before it is made");
  return value.builder->state();
}

Value resolve(Builder& builder, const Term& term, DType dtype) {
  return term.value ? term.value : builder.constant({dtype}, term);
}

bool is_known(Value value, std::int64_t number) {
  // LLVM keeps one copy of each constant.
  return LLVMIsConstant(value.raw) != 0 &&
         value.raw == value.builder->constant(value.type, number).raw;
}

bool is_constant(Value value, std::int64_t* result) {
  if (!value || value.type.lanes != 1 || detail::is_float(value.type.dtype) ||
      LLVMIsAConstantInt(value.raw) == nullptr) {
    return false;
  }
  if (result != nullptr) {
    *result = detail::is_signed(value.type.dtype)
                  ? LLVMConstIntGetSExtValue(value.raw)
                  : static_cast<std::int64_t>(LLVMConstIntGetZExtValue(value.raw));
  }
  return true;
}

Builder::State::State(CpuTarget target)
    : target(target),
      owned_context(LLVMContextCreate()),
      context(owned_context.get()),
      module(LLVMModuleCreateWithNameInContext("weft", context)),
      code(LLVMCreateBuilderInContext(context)),
      frame(LLVMCreateBuilderInContext(context)) {
  LLVMTypeRef parameter = pointer_type();
  function = LLVMAddFunction(module, entry_symbol,
                             LLVMFunctionType(LLVMVoidTypeInContext(context), &parameter, 1, 0));
  LLVMPositionBuilderAtEnd(frame.get(), new_block(*this));
  LLVMBasicBlockRef start = new_block(*this);
  LLVMPositionBuilderBefore(frame.get(), LLVMBuildBr(frame.get(), start));
  LLVMPositionBuilderAtEnd(code.get(), start);
}

LLVMTypeRef State::type_of(Type type) const {
  if (type.lanes < 1) misuse("a vector", {type});
  LLVMTypeRef element = nullptr;
  switch (type.dtype) {
    case bool_: element = LLVMInt1TypeInContext(context); break;
    case float32: element = LLVMFloatTypeInContext(context); break;
    case float64: element = LLVMDoubleTypeInContext(context); break;
    default: element = LLVMIntTypeInContext(context, 8 * itemsize(type.dtype));
  }
  return type.lanes == 1 ? element : LLVMVectorType(element, type.lanes);
}

LLVMValueRef State::declare_intrinsic(std::string_view name,
                                      std::span<LLVMTypeRef> overloads) const {
  const unsigned id = LLVMLookupIntrinsicID(name.data(), name.size());
  if (id == 0 || (LLVMIntrinsicIsOverloaded(id) != 0) == overloads.empty()) {
    throw InternalError("code generation: LLVM has no such form of " + std::string(name));
  }
  return LLVMGetIntrinsicDeclaration(module, id, overloads.data(), overloads.size());
}

LLVMValueRef State::call(LLVMValueRef callee, std::span<LLVMValueRef> arguments) const {
  bool fits = LLVMCountParams(callee) == arguments.size();
  for (unsigned i = 0; fits && i < arguments.size(); ++i) {
    fits =
        arguments[i] != nullptr && LLVMTypeOf(arguments[i]) == LLVMTypeOf(LLVMGetParam(callee, i));
  }
  if (!fits) {
    std::size_t length = 0;
    const char* name = LLVMGetValueName2(callee, &length);
    throw InternalError("code generation: wrong arguments for " + std::string(name, length));
  }
  return LLVMBuildCall2(code.get(), LLVMGlobalGetValueType(callee), callee, arguments.data(),
                        arguments.size(), "");
}

void State::annotate(LLVMValueRef instruction, std::string_view kind,
                     std::span<LLVMMetadataRef> fields) const {
  LLVMMetadataRef node = LLVMMDNodeInContext2(context, fields.data(), fields.size());
  LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(context, kind.data(), kind.size()),
                  LLVMMetadataAsValue(context, node));
}

LLVMValueRef State::int32_constant(int number) const {
  return LLVMConstInt(LLVMInt32TypeInContext(context), number, 1);
}

Builder::Builder(CpuTarget target) : state_(std::make_unique<State>(target)) {}
Builder::~Builder() = default;

CpuTarget Builder::target() const { return state_->target; }

Pointer Builder::argument() { return {this, LLVMGetParam(state_->function, 0), uint8}; }

LLVMOpaqueModule* Builder::finish() {
  if (!state_->finished) LLVMBuildRetVoid(state_->code.get());
  state_->finished = true;
  return state_->module;
}

Value Builder::constant(Type type, Term number) {
  if (number.value) {
    if (number.value.type.dtype != type.dtype) misuse("constant", {type, number.value.type});
    return splat(number.value, type.lanes);
  }
  if (detail::is_half(type.dtype)) {
    return splat(round_to_half(constant({float64}, number), type.dtype), type.lanes);
  }
  return splat({this, scalar_constant(*state_, type.dtype, number), {type.dtype}}, type.lanes);
}

Value Builder::from_raw_bits(DType dtype, std::uint64_t bits) {
  if (dtype == bool_) return constant({bool_}, bits & 0xFF);
  return bitcast(constant({unsigned_like(dtype)}, bits), dtype);
}

Value Builder::lane_numbers(Type type) {
  if (type.lanes == 1) return constant(type, 0);
  if (type.lanes < 1 || detail::is_half(type.dtype)) misuse("lane_numbers", {type});
  std::vector<LLVMValueRef> numbers(type.lanes);
  for (int i = 0; i < type.lanes; ++i) numbers[i] = scalar_constant(*state_, type.dtype, i);
  return {this, LLVMConstVector(numbers.data(), type.lanes), type};
}

void Builder::when(Value condition, const Body& then, Likely likely) {
  branch(condition, then, nullptr, likely);
}

void Builder::branch(Value condition, const Body& then, const Body& otherwise, Likely likely) {
  check_condition(condition);
  if (std::int64_t known = 0; is_constant(condition, &known)) {
    if (const Body& taken = known != 0 ? then : otherwise) taken();
    return;
  }
  LLVMBasicBlockRef after = new_block(*state_);
  LLVMBasicBlockRef yes = then ? new_block(*state_) : after;
  LLVMBasicBlockRef no = otherwise ? new_block(*state_) : after;
  jump_if(condition, yes, no, likely);
  const auto fill = [&](LLVMBasicBlockRef block, const Body& body) {
    if (!body) return;
    enter(*state_, block);
    body();
    jump(*state_, after);
  };
  fill(yes, then);
  fill(no, otherwise);
  enter(*state_, after);
}

void Builder::repeat_while(const std::function<Value()>& condition, const Body& body) {
  LLVMBasicBlockRef test = new_block(*state_);
  LLVMBasicBlockRef round = new_block(*state_);
  LLVMBasicBlockRef after = new_block(*state_);
  jump(*state_, test);
  enter(*state_, test);
  jump_if(condition(), round, after);
  enter(*state_, round);
  body();
  jump(*state_, test);
  enter(*state_, after);
}

void Builder::loop(Term begin, Term end, Term step, const std::function<void(Value)>& body) {
  const Value first = loop_bound(*this, begin);
  const Value limit = loop_bound(*this, end);
  const Value stride = loop_bound(*this, step);
  // The test comes last, behind a guard, since no pass will rotate the loop.
  when(first < limit, [&] {
    if (is_constant(first) && is_constant(limit) && is_constant(stride) &&
        is_known(first + stride < limit, 0)) {
      body(first);
      return;
    }
    const Variable counter(first);
    LLVMBasicBlockRef round = new_block(*state_);
    LLVMBasicBlockRef after = new_block(*state_);
    jump(*state_, round);
    enter(*state_, round);
    const Value i = counter.get();
    body(i);
    const Value next{this, LLVMBuildNSWAdd(state_->code.get(), i.raw, stride.raw, ""), i.type};
    counter.set(next);
    jump_if(next < limit, round, after);
    enter(*state_, after);
  });
}

Value Builder::intrinsic(std::string_view name, std::initializer_list<Type> overloads, Type result,
                         std::initializer_list<Value> arguments) {
  std::vector<LLVMTypeRef> types;
  for (const Type type : overloads) types.push_back(state_->type_of(type));
  std::vector<LLVMValueRef> values;
  for (const Value& argument : arguments) values.push_back(argument.raw);
  LLVMValueRef raw = state_->call(state_->declare_intrinsic(name, types), values);
  if (LLVMGetTypeKind(LLVMTypeOf(raw)) == LLVMVoidTypeKind) return {};
  if (LLVMTypeOf(raw) != state_->type_of(result)) misuse(name, {result});
  return {this, raw, result};
}

Value Builder::call(Pointer function, Type result, std::span<const Value> arguments) {
  std::vector<LLVMTypeRef> types;
  std::vector<LLVMValueRef> values;
  for (const Value& argument : arguments) {
    // C widens narrower arguments in a way that an LLVM type alone does not say.
    if (itemsize(argument.type.dtype) < 4) misuse("a call", {argument.type});
    types.push_back(state_of(argument).type_of(argument.type));
    values.push_back(argument.raw);
  }
  LLVMTypeRef signature = LLVMFunctionType(state_->type_of(result), types.data(), types.size(), 0);
  return {
      this,
      LLVMBuildCall2(state_->code.get(), signature, function.raw, values.data(), values.size(), ""),
      result};
}

}  // namespace weft::codegen
