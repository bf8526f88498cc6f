// Evenly spaced values, computed by the same steps as NumPy's so that the bits agree.
#include <algorithm>
#include <cmath>

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>

#include "engine/graph/fail.hpp"
#include "engine/graph/primitives.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/shapes.hpp"
#include "runtime/system/cpu.hpp"

namespace weft {

using namespace ops;

namespace {

/// Holds the difference between any two 64-bit integers, signed or not.
__extension__ using Wide = __int128;

/// NumPy converts the first two values to the dtype, and goes on by their difference.
struct Progression {
  std::int64_t count = 0;
  Number first;
  Number second;
};

Wide widen(Number integer) {
  return integer.dtype == uint64 ? Wide{integer.bits} : static_cast<std::int64_t>(integer.bits);
}

Progression integer_progression(Number start, Number stop, Number step) {
  const Wide stride = widen(step);
  const Wide distance = stride > 0 ? widen(stop) - widen(start) : widen(start) - widen(stop);
  if (distance <= 0) return {};
  const Wide count = (distance - 1) / (stride > 0 ? stride : -stride) + 1;
  if (count == 1) return {1, start, start};
  const Wide next = widen(start) + stride;
  return {
      static_cast<std::int64_t>(std::min<Wide>(count, std::numeric_limits<std::int64_t>::max())),
      start,
      next < 0 ? Number(static_cast<std::int64_t>(next))
               : Number(static_cast<std::uint64_t>(next))};
}

Progression float_progression(double start, double stop, double step) {
  const double steps = (stop - start) / step;
  if (std::isnan(steps)) {
    fail<ValueError>("arange", "there is no count from {} to {} by {}", start, stop, step);
  }
  // The quotient may have underflowed to 0, so its sign decides whether the range is empty.
  if (stop == start || std::signbit(steps)) return {};
  if (steps <= 1) return {1, start, start};
  return {static_cast<std::int64_t>(to_bits(std::ceil(steps), int64)), start, start + step};
}

Array integer_values(const Progression& values, DType dtype) {
  const DType working = dtype == bool_ ? uint8 : dtype;
  const std::uint64_t first = to_bits(values.first, dtype);
  const std::uint64_t step = to_bits(values.second, dtype) - first;
  Array result = astype(on_default_device(primitive::iota(values.count)), working);
  if (step != 1 && values.count > 1) result *= constant(step, working);
  if (first != 0) result += constant(first, working);
  return astype(result, dtype);
}

Array float_values(const Progression& values, DType dtype) {
  const DType working = working_dtype(dtype);
  const double first = to_double(values.first, dtype);
  const double second = to_double(values.second, dtype);
  const double step = to_double(second - first, working);
  const Array i = on_default_device(primitive::iota(values.count));
  Array result = astype(i, working) * step + first;
  // NumPy stores the first two values as they are, which the formula does not always give back.
  if (to_double(first + step, working) != second) result = where(i == 1, second, result);
  if (!std::isfinite(step) || (first == 0 && std::signbit(first))) {
    result = where(i == 0, first, result);
  }
  return astype(result, dtype);
}

}  // namespace

Array detail::arange(Number start, Number stop, Number step, std::optional<DType> dtype) {
  if (dtype && is_complex(*dtype))
    return astype(arange(start, stop, step, real_dtype(*dtype)), *dtype);
  const runtime::FloatMode mode;
  if (to_double(step) == 0) fail<ValueError>("arange", "the step must not be 0");
  const bool real = is_float(start.dtype) || is_float(stop.dtype) || is_float(step.dtype);
  const DType to = dtype.value_or(real ? float64 : int64);
  const Progression values =
      real ? float_progression(to_double(start), to_double(stop), to_double(step))
           : integer_progression(start, stop, step);
  checked_size("arange", values.count);
  if (to == bool_ && values.count > 2) {
    fail<DTypeError>("arange", "bool allows at most 2 values, not {}", values.count);
  }
  require_fit("arange", values.first, to);
  require_fit("arange", values.second, to);
  return is_float(to) ? float_values(values, to) : integer_values(values, to);
}

Array linspace(double start, double stop, detail::Int count, DType dtype) {
  checked_size("linspace", checked_count("linspace", "the count", count));
  const runtime::FloatMode mode;
  const auto gaps = static_cast<double>(std::max<std::int64_t>(count - 1, 1));
  const double distance = stop - start;
  if (std::isinf(distance) && std::isfinite(start) && std::isfinite(stop))
    return astype(linspace(start / 2, stop / 2, count, float64) * 2, dtype);
  const double step = distance / gaps;
  const Array i = on_default_device(primitive::iota(count));
  // A step that has underflowed to 0 would lose the distance.
  Array result = (step == 0 ? i / gaps * distance : i * step) + start;
  if (count > 1) result = where(i == count - 1, stop, result);
  return astype(is_integer(dtype) ? floor(result) : result, dtype);
}

}  // namespace weft
