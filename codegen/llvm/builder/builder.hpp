// A small typed builder of LLVM IR, so that a generator reads like the loop that it emits. It names
// nothing from LLVM's headers, which are slow to compile.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/dtype.hpp>

#include "target/cpu_target.hpp"

struct LLVMOpaqueValue;
struct LLVMOpaqueModule;

namespace weft::codegen {

class Builder;

/// In registers a bool is one bit, and a 16-bit float is its bits, which take no arithmetic.
struct Type {
  DType dtype = int64;
  int lanes = 1;  ///< 1 is a scalar, not a vector of one
  bool operator==(const Type&) const = default;
};

/// The unsigned, and the signed, integer dtype of the same size.
constexpr DType unsigned_like(DType dtype) {
  const int size = itemsize(dtype);
  if (size <= 2) return size == 1 ? uint8 : uint16;
  return size == 4 ? uint32 : uint64;
}
constexpr DType signed_like(DType dtype) {
  const int size = itemsize(dtype);
  if (size <= 2) return size == 1 ? int8 : int16;
  return size == 4 ? int32 : int64;
}

/// A scalar or a vector in the function being built.
struct Value {
  Builder* builder = nullptr;
  LLVMOpaqueValue* raw = nullptr;
  Type type;

  explicit operator bool() const { return raw != nullptr; }
};

/// A Value, or a C++ number that takes the dtype of the Value beside it.
struct Term {
  Term(Value value) : value(value) {}
  template <std::integral T>
  Term(T number) : integer(static_cast<std::int64_t>(number)), real(static_cast<double>(number)) {}
  Term(double number) : integer(0), real(number) {}

  Value value;
  std::int64_t integer = 0;
  double real = 0;
};

// The machine's own operations, chosen by dtype. Both sides have one dtype, and a scalar beside a
// vector is splat. Integers wrap. `/`, `%` and the shifts are undefined where the machine's are.
// Float comparisons are false on NaN, except `!=`. Nothing is contracted or reassociated.
Value operator+(Term a, Term b);
Value operator-(Term a, Term b);
Value operator*(Term a, Term b);
Value operator/(Term a, Term b);
Value operator%(Term a, Term b);  ///< integers only
Value operator&(Term a, Term b);
Value operator|(Term a, Term b);
Value operator^(Term a, Term b);
Value operator<<(Term a, Term b);
Value operator>>(Term a, Term b);
Value operator==(Term a, Term b);
Value operator!=(Term a, Term b);
Value operator<(Term a, Term b);
Value operator<=(Term a, Term b);
Value operator>(Term a, Term b);
Value operator>=(Term a, Term b);
Value operator-(Value a);
Value operator~(Value a);  ///< also a bool's `not`

Value select(Value condition, Term a, Term b);  ///< one of `a` and `b` is a Value
Value min(Term a, Term b);                      ///< `a < b ? a : b`
Value max(Term a, Term b);                      ///< `a > b ? a : b`
Value multiply_high(Value a, Value b);          ///< the top half of a uint64 product

/// The machine's conversion among bool, integers, float32 and float64: undefined for a float that
/// does not fit. To bool it is `!= 0`.
Value convert(Value value, DType dtype);
/// The same bits as another type of the same total width. Bool lanes are one bit each.
Value bitcast(Value value, Type type);
Value bitcast(Value value, DType dtype);  ///< lane by lane

Value splat(Value value, int lanes);  ///< leaves a vector of that many lanes as it is
Value extract(Value vector, Term lane);
Value insert(Value vector, Term lane, Value scalar);
/// Picks lanes from `a` followed by `b`, which have one type. One pick gives a scalar.
Value shuffle(Value a, Value b, std::span<const int> picks);
/// Without this, a std::vector or std::array of picks would find std::shuffle.
template <std::convertible_to<std::span<const int>> Picks>
Value shuffle(Value a, Value b, Picks&& picks) {
  return shuffle(a, b, std::span<const int>(std::forward<Picks>(picks)));
}
Value slice(Value vector, int first, int count);
Value concatenate(std::span<const Value> parts);  ///< of one type, and a power of two of them
Value reverse(Value vector);
Value any(Value mask);  ///< takes a scalar too
/// A bool vector as the low bits of a uint64, lane 0 lowest; and back.
Value to_bits(Value mask);
Value from_bits(Value bits, int lanes);

/// The value of a scalar integer that is known while building, or null.
bool is_constant(Value value, std::int64_t* result = nullptr);

/// An address, with the dtype of what it points at. In memory a bool is a byte, and any byte but 0
/// loads as true. No access assumes any alignment.
struct Pointer {
  Builder* builder = nullptr;
  LLVMOpaqueValue* raw = nullptr;
  DType dtype = uint8;

  /// Counts elements. The offset is a scalar of any integer dtype. Need not stay in bounds.
  Pointer operator+(Term offset) const;
  Pointer as(DType other) const { return {builder, raw, other}; }
  Value address() const;  ///< as uint64
  /// The same address, which LLVM must compute before an access and not as part of it.
  Pointer in_register() const;

  Value load(int lanes = 1) const;
  Pointer load_pointer(DType target) const;  ///< of an address held in 8 bytes here
  void store(Value value) const;
  /// Touch only the first `count` elements, 0 to all, where `count` is an int64. Other lanes load
  /// as 0.
  Value load_first(int lanes, Value count) const;
  void store_first(Value value, Value count) const;
  /// Bypasses the cache. The address is aligned to the vector's size or the target's, if smaller.
  void stream(Value value) const;
  void prefetch() const;
  void atomic_max(Value scalar) const;  ///< of uint64, relaxed
  Value atomic_load() const;            ///< the same
};

Pointer select(Value condition, Pointer a, Pointer b);

/// A value that may change in loops and branches. It ends up in a register.
class Variable {
 public:
  explicit Variable(Value initial);
  Value get() const;
  void set(Value value) const;  ///< splats a scalar if need be

 private:
  Pointer slot_;
  Type type_;
};

enum class Likely : std::uint8_t { unknown, yes, no };

/// Builds one module with one function, `void kernel(void* argument)`.
class Builder {
 public:
  using Body = std::function<void()>;

  explicit Builder(CpuTarget target);
  ~Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  CpuTarget target() const;
  Pointer argument();
  /// Returns from the function and gives the module, which lives as long as the builder.
  LLVMOpaqueModule* finish();

  Value constant(Type type, Term number);
  Value from_raw_bits(DType dtype, std::uint64_t bits);  ///< a scalar constant
  Value index(std::int64_t number) { return constant({int64}, number); }
  Value lane_numbers(Type type);  ///< 0, 1, 2, ...
  /// Constant data in the image, aligned to 64 bytes. Equal tables are shared.
  Pointer table(std::span<const std::uint8_t> bytes);
  /// Uninitialised room in the function's frame, aligned to the target's vectors. Keep it small.
  Pointer stack(DType dtype, int count);
  /// The same, which is kept in registers if it is only used at known offsets.
  Pointer local_buffer(int bytes);

  void when(Value condition, const Body& then, Likely likely = Likely::unknown);
  void branch(Value condition, const Body& then, const Body& otherwise,
              Likely likely = Likely::unknown);
  void repeat_while(const std::function<Value()>& condition, const Body& body);
  /// `for (int64 i = begin; i < end; i += step) body(i)`, which does not overflow.
  void loop(Term begin, Term end, Term step, const std::function<void(Value)>& body);
  void loop(Term begin, Term end, const std::function<void(Value)>& body) {
    loop(begin, end, 1, body);
  }

  /// Calls an LLVM intrinsic. `overloads` are the types that complete its name.
  Value intrinsic(std::string_view name, std::initializer_list<Type> overloads, Type result,
                  std::initializer_list<Value> arguments);
  /// Calls a C function through its address.
  Value call(Pointer function, Type result, std::span<const Value> arguments);
  /// Orders the streamed stores so far before what follows.
  void fence_streams();

  struct State;
  State& state() { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

}  // namespace weft::codegen
