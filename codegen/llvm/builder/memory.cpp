// Loads, stores, stack room and constant tables.
#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include <weft/error.hpp>

#include "codegen/llvm/builder/state.hpp"

namespace weft::codegen {
namespace {

using State = Builder::State;

constexpr unsigned table_alignment = 64;

State& state_of(Pointer pointer) {
  if (pointer.raw == nullptr) {
    throw InternalError("code generation: a pointer is used before it is made");
  }
  return pointer.builder->state();
}

DType in_memory(DType dtype) { return dtype == bool_ ? uint8 : dtype; }

/// What a store of `value` through `pointer` writes.
Value to_memory(Pointer pointer, Value value) {
  if (!value || value.type.dtype != pointer.dtype) misuse("a store", {{pointer.dtype}, value.type});
  return convert(value, in_memory(pointer.dtype));
}

LLVMValueRef build_load(Pointer pointer, LLVMTypeRef type) {
  LLVMValueRef load = LLVMBuildLoad2(state_of(pointer).code.get(), type, pointer.raw, "");
  LLVMSetAlignment(load, 1);
  return load;
}

LLVMValueRef build_store(Pointer pointer, Value value, int alignment) {
  LLVMValueRef store =
      LLVMBuildStore(state_of(pointer).code.get(), to_memory(pointer, value).raw, pointer.raw);
  LLVMSetAlignment(store, alignment);
  return store;
}

bool takes_mask(Type type, std::optional<int> least_itemsize) {
  return type.lanes > 1 && least_itemsize && itemsize(type.dtype) >= *least_itemsize;
}

void check_count(Value count, int lanes) {
  std::int64_t known = 0;
  if (!count || count.type != Type{int64} ||
      (is_constant(count, &known) && (known < 0 || known > lanes))) {
    misuse("this count of lanes", {count.type});
  }
}

/// The mask of the first `count` lanes, compared at the width of the elements that it will guard.
Value first_lanes(Type type, Value count) {
  const DType dtype = type.lanes < 128 ? signed_like(type.dtype) : int32;
  return count.builder->lane_numbers({dtype, type.lanes}) < convert(count, dtype);
}

/// Calls llvm.masked.load or llvm.masked.store, which take an alignment before LLVM 22.
LLVMValueRef call_masked(const State& state, std::string_view name, Type type,
                         std::vector<LLVMValueRef> arguments, int alignment_position) {
  std::array overloads{state.type_of(type), state.pointer_type()};
  LLVMValueRef callee = state.declare_intrinsic(name, overloads);
  if (LLVMCountParams(callee) > arguments.size()) {
    arguments.insert(arguments.begin() + alignment_position, state.int32_constant(1));
  }
  return state.call(callee, arguments);
}

// Without masks, `count` elements move as one piece for each bit of the count. A tail has the same
// count in every row, so these branches are predicted.

int power_of_two(int lanes) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(lanes)));
}

Value padded(Value value) {
  const int lanes = value.type.lanes;
  if (lanes == power_of_two(lanes)) return value;
  std::vector<int> picks(power_of_two(lanes));
  std::iota(picks.begin(), picks.begin() + lanes, 0);
  return shuffle(value, value, picks);
}

/// The elements that the bits of `count` below `lanes` stand for, which are the last ones.
Value load_in_pieces(Pointer from, int lanes, Value count) {
  Builder& builder = *from.builder;
  const Value zero = builder.from_raw_bits(from.dtype, 0);
  if (lanes == 1) return zero;
  const int half = lanes / 2;
  const auto pair = [&](Value low, Value high) {
    return half == 1 ? insert(splat(low, 2), 1, high) : concatenate(std::array{low, high});
  };
  const Value rest = load_in_pieces(from, half, count);
  const Variable result(pair(rest, splat(zero, half)));
  builder.when((count & half) != 0,
               [&] { result.set(pair((from + (count & -lanes)).load(half), rest)); });
  return result.get();
}

void store_in_pieces(Pointer to, Value value, Value count) {
  const int lanes = value.type.lanes, half = lanes / 2;
  if (half == 0) return;
  const Variable rest(slice(value, 0, half));
  to.builder->when((count & half) != 0, [&] {
    (to + (count & -lanes)).store(rest.get());
    rest.set(slice(value, half, half));
  });
  store_in_pieces(to, rest.get(), count);
}

}  // namespace

Pointer Pointer::operator+(Term offset) const {
  const State& state = state_of(*this);
  Value steps = resolve(*builder, offset, int64);
  if (steps.type.lanes != 1 || !detail::is_integer(steps.type.dtype)) {
    misuse("an offset", {steps.type});
  }
  steps = convert(steps, int64);
  if (is_known(steps, 0)) return *this;
  LLVMTypeRef element = state.type_of({in_memory(dtype)});
  return {builder, LLVMBuildGEP2(state.code.get(), element, raw, &steps.raw, 1, ""), dtype};
}

Value Pointer::address() const {
  const State& state = state_of(*this);
  return {builder, LLVMBuildPtrToInt(state.code.get(), raw, state.type_of({uint64}), ""), {uint64}};
}

Pointer Pointer::in_register() const {
  const State& state = state_of(*this);
  LLVMTypeRef type = state.pointer_type();
  LLVMTypeRef signature = LLVMFunctionType(type, &type, 1, 0);
  constexpr std::string_view same_register = "=r,0";
  LLVMValueRef nothing = LLVMGetInlineAsm(signature, "", 0, same_register.data(),
                                          same_register.size(), 0, 0, LLVMInlineAsmDialectATT, 0);
  LLVMValueRef address = raw;
  return {builder, LLVMBuildCall2(state.code.get(), signature, nothing, &address, 1, ""), dtype};
}

Value Pointer::load(int lanes) const {
  const Type type{in_memory(dtype), lanes};
  return convert({builder, build_load(*this, state_of(*this).type_of(type)), type}, dtype);
}

Pointer Pointer::load_pointer(DType target) const {
  return {builder, build_load(*this, state_of(*this).pointer_type()), target};
}

void Pointer::store(Value value) const { build_store(*this, value, 1); }

Value Pointer::load_first(int lanes, Value count) const {
  const State& state = state_of(*this);
  check_count(count, lanes);
  if (dtype == bool_) return convert(as(uint8).load_first(lanes, count), bool_);
  const Type type{dtype, lanes};
  const Value zeros{builder, LLVMConstNull(state.type_of(type)), type};

  if (std::int64_t known = 0; is_constant(count, &known)) {
    if (known == 0) return zeros;
    const auto present = static_cast<int>(known);
    std::vector<int> picks(lanes, present);
    std::iota(picks.begin(), picks.begin() + present, 0);
    return shuffle(load(present), slice(zeros, 0, present), picks);
  }
  if (takes_mask(type, state.target.least_masked_load)) {
    const Value mask = first_lanes(type, count);
    return {builder, call_masked(state, "llvm.masked.load", type, {raw, mask.raw, zeros.raw}, 1),
            type};
  }
  const Variable result(zeros);
  builder->branch(
      count == lanes, [&] { result.set(load(lanes)); },
      [&] { result.set(slice(load_in_pieces(*this, power_of_two(lanes), count), 0, lanes)); });
  return result.get();
}

void Pointer::store_first(Value value, Value count) const {
  const Value stored = to_memory(*this, value);
  const Pointer to = as(stored.type.dtype);
  const int lanes = stored.type.lanes;
  check_count(count, lanes);

  if (std::int64_t known = 0; is_constant(count, &known)) {
    if (known > 0) to.store(slice(stored, 0, static_cast<int>(known)));
  } else if (takes_mask(stored.type, state_of(to).target.least_masked_store)) {
    const Value mask = first_lanes(stored.type, count);
    call_masked(state_of(to), "llvm.masked.store", stored.type, {stored.raw, raw, mask.raw}, 2);
  } else {
    builder->branch(
        count == lanes, [&] { to.store(stored); },
        [&] { store_in_pieces(to, padded(stored), count); });
  }
}

void Pointer::stream(Value value) const {
  const State& state = state_of(*this);
  const int alignment = std::gcd(itemsize(dtype) * value.type.lanes, state.target.vector_bytes);
  std::array fields{LLVMValueAsMetadata(state.int32_constant(1))};
  state.annotate(build_store(*this, value, alignment), "nontemporal", fields);
}

void Pointer::prefetch() const {
  const State& state = state_of(*this);
  constexpr int for_reading = 0;
  constexpr int into_every_cache = 3;
  constexpr int data_cache = 1;
  std::array overloads{state.pointer_type()};
  std::array arguments{raw, state.int32_constant(for_reading),
                       state.int32_constant(into_every_cache), state.int32_constant(data_cache)};
  state.call(state.declare_intrinsic("llvm.prefetch", overloads), arguments);
}

void Pointer::atomic_max(Value scalar) const {
  if (!scalar || scalar.type != Type{uint64}) misuse("atomic_max", {scalar.type});
  LLVMValueRef update = LLVMBuildAtomicRMW(state_of(*this).code.get(), LLVMAtomicRMWBinOpUMax, raw,
                                           scalar.raw, LLVMAtomicOrderingMonotonic, 0);
  LLVMSetAlignment(update, itemsize(uint64));
}

Value Pointer::atomic_load() const {
  const Value word = as(uint64).load();
  LLVMSetOrdering(word.raw, LLVMAtomicOrderingMonotonic);
  LLVMSetAlignment(word.raw, itemsize(uint64));
  return word;
}

Pointer select(Value condition, Pointer a, Pointer b) {
  if (!condition || condition.type != Type{bool_} || a.dtype != b.dtype) {
    misuse("a select of pointers", {condition.type, {a.dtype}, {b.dtype}});
  }
  if (std::int64_t known = 0; is_constant(condition, &known)) return known != 0 ? a : b;
  return {a.builder, LLVMBuildSelect(state_of(a).code.get(), condition.raw, a.raw, b.raw, ""),
          a.dtype};
}

// The slot has the value's own type, not its form in memory, so that it can become a register.
Variable::Variable(Value initial) : type_(initial.type) {
  const State& state = state_of(initial);
  slot_ = {initial.builder, LLVMBuildAlloca(state.frame.get(), state.type_of(type_), ""),
           type_.dtype};
  set(initial);
}

Value Variable::get() const {
  return {slot_.builder, build_load(slot_, state_of(slot_).type_of(type_)), type_};
}

void Variable::set(Value value) const {
  const State& state = state_of(value);
  if (value.type.dtype != type_.dtype) misuse("a variable", {type_, value.type});
  LLVMBuildStore(state.code.get(), splat(value, type_.lanes).raw, slot_.raw);
}

Pointer Builder::table(std::span<const std::uint8_t> bytes) {
  LLVMValueRef& global = state_->tables[{bytes.begin(), bytes.end()}];
  if (global == nullptr) {
    LLVMValueRef data = LLVMConstStringInContext2(
        state_->context, reinterpret_cast<const char*>(bytes.data()), bytes.size(), 1);
    global = LLVMAddGlobal(state_->module, LLVMTypeOf(data), "table");
    LLVMSetInitializer(global, data);
    LLVMSetGlobalConstant(global, 1);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetAlignment(global, table_alignment);
  }
  return {this, global, uint8};
}

Pointer Builder::stack(DType dtype, int count) {
  if (count < 0) misuse("stack room", {{dtype, count}});
  LLVMTypeRef room = LLVMArrayType2(state_->type_of({in_memory(dtype)}), count);
  LLVMValueRef slot = LLVMBuildAlloca(state_->frame.get(), room, "");
  LLVMSetAlignment(slot, target().vector_bytes);
  return {this, slot, dtype};
}

Pointer Builder::local_buffer(int bytes) {
  state_->has_local_buffers = true;
  return stack(uint8, bytes);
}

void Builder::fence_streams() {
  if (target().includes(x86_64_v3)) {
    intrinsic("llvm.x86.sse.sfence", {}, {}, {});
  } else {
    LLVMBuildFence(state_->code.get(), LLVMAtomicOrderingSequentiallyConsistent, 0, "");
  }
}

}  // namespace weft::codegen
