// What a program may ask about dtypes.
#include "engine/graph/fail.hpp"
#include "engine/operands/promote.hpp"

namespace weft {

using namespace ops;

DType result_type(DType a, DType b) { return promote(a, b); }

FloatInfo finfo(DType dtype) {
  switch (real_dtype(dtype)) {
    case float16: return {16, 0x1p-10, 0x1.ffcp15, -0x1.ffcp15, 0x1p-14};
    case bfloat16: return {16, 0x1p-7, 0x1.fep127, -0x1.fep127, 0x1p-126};
    case float32: return {32, 0x1p-23, 0x1.fffffep127, -0x1.fffffep127, 0x1p-126};
    case float64: return {64, 0x1p-52, 0x1.fffffffffffffp1023, -0x1.fffffffffffffp1023, 0x1p-1022};
    default: fail<DTypeError>("finfo", "{} is not a float; use iinfo", dtype);
  }
}

IntegerInfo iinfo(DType dtype) {
  if (!is_integer(dtype)) fail<DTypeError>("iinfo", "{} is not an integer", dtype);
  const std::uint64_t most = ir::identity_bits(ir::Combine::min, dtype);
  return {8 * itemsize(dtype), most, is_signed(dtype) ? static_cast<std::int64_t>(~most) : 0};
}

}  // namespace weft
