#include "codegen/llvm/math/calls.hpp"

#include <array>
#include <limits>

#include "codegen/llvm/builder/basics.hpp"

namespace weft::codegen {
namespace {

bool overflows_early(MathFunction function) {
#define WEFT_OVERFLOWS_EARLY(name, accuracy, early) early,
  constexpr std::array rows{WEFT_MATH_FUNCTIONS(WEFT_OVERFLOWS_EARLY)};
#undef WEFT_OVERFLOWS_EARLY
  return rows[static_cast<std::size_t>(function)];
}

Rule caller(MathFunction function, MathForm form, Pointer library) {
  return [=](std::span<const Value> arguments) {
    const Type type = arguments.front().type;
    const Pointer slot = library.as(uint64) + math_slot(function, form, type.dtype);
    return library.builder->call(slot.load_pointer(uint8), type, arguments);
  };
}

}  // namespace

Value call_math(MathFunction function, std::span<const Value> operands, Pointer library) {
  const int lanes = library.builder->target().vector_bytes / itemsize(operands[0].type.dtype);
  const Value result = in_pieces_of(lanes, operands, caller(function, MathForm::vector, library));
  if (!overflows_early(function)) return result;
  return patch(result, absolute(result) == std::numeric_limits<double>::infinity(),
               [&] { return call_scalar_math(function, operands, library); });
}

Value call_scalar_math(MathFunction function, std::span<const Value> operands, Pointer library) {
  return lane_by_lane(operands, caller(function, MathForm::scalar, library));
}

}  // namespace weft::codegen
