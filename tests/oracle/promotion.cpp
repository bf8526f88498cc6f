#include "tests/oracle/promotion.hpp"

namespace weft::oracle {
namespace {

bool casts_safely(DType from, DType to) {
  if (from == to || from == bool_ || to == float64) return true;
  if (itemsize(to) <= itemsize(from)) return false;
  return is_float(to) || (is_integer(from) && (is_signed(to) || !is_signed(from)));
}

bool has_loop(Loops loops, DType dtype) {
  switch (loops) {
    case Loops::all: return true;
    case Loops::numbers: return dtype != bool_;
    case Loops::floats: return is_float(dtype);
    case Loops::bits: return !is_float(dtype);
    default: return is_integer(dtype);
  }
}

}  // namespace

std::optional<DType> first_loop(Loops loops, DType a, DType b) {
  for (const DType dtype : {bool_, int8, uint8, int16, uint16, int32, uint32, int64, uint64,
                            float16, bfloat16, float32, float64}) {
    if (has_loop(loops, dtype) && casts_safely(a, dtype) && casts_safely(b, dtype)) return dtype;
  }
  return {};
}

DType weak_dtype(DType array, DType number) {
  if (is_float(number)) return is_float(array) ? array : float64;
  return array == bool_ && number != bool_ ? int64 : array;
}

}  // namespace weft::oracle
