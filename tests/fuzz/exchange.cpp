#include "tests/fuzz/exchange.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <memory>
#include <stdexcept>

#include <weft/creation.hpp>

namespace weft::fuzz {
namespace {

std::uint64_t float16_bits(double x) {
  const std::uint64_t sign = std::signbit(x) ? 0x8000 : 0;
  if (!std::isfinite(x)) return sign | (std::isnan(x) ? 0x7e00 : 0x7c00);
  // The leading 1 of a normal number carries into the exponent.
  const int exponent = std::ilogb(std::max(std::abs(x), 0x1p-14));
  const auto digits = static_cast<std::uint64_t>(std::scalbn(std::abs(x), 10 - exponent));
  return sign | ((static_cast<std::uint64_t>(exponent + 14) << 10) + digits);
}

std::uint64_t stored_bits(Real x, DType dtype) {
  switch (dtype) {
    case float16: return float16_bits(static_cast<double>(x));
    case bfloat16: return std::bit_cast<std::uint32_t>(static_cast<float>(x)) >> 16;
    case float32: return std::bit_cast<std::uint32_t>(static_cast<float>(x));
    case float64: return std::bit_cast<std::uint64_t>(static_cast<double>(x));
    default: return oracle::bits_of(x);
  }
}

template <class T>
void copy_out(const Array& x, End guarded, Tensor& result) {
  const GuardedMemory memory(x.size() * sizeof(T), guarded);
  const std::span elements(reinterpret_cast<T*>(memory.data()), x.size());
  x.copy_to(elements);
  if (!memory.margin_is_intact()) throw std::runtime_error("copy_to wrote outside its destination");
  result.values.assign(elements.begin(), elements.end());
}

}  // namespace

Array borrowed(const Tensor& flat, const Extents& shape, const Extents& strides, std::int64_t start,
               End guarded) {
  const int size = itemsize(flat.dtype);
  const auto memory = std::make_shared<GuardedMemory>(flat.size() * size, guarded);
  for (std::int64_t k = 0; k < flat.size(); ++k) {
    const std::uint64_t bits = stored_bits(flat.values[k], flat.dtype);
    std::memcpy(memory->data() + k * size, &bits, size);
  }
  memory->forbid_writes();
  const void* const first = memory->data() + start * size;
  const Array view = borrow(first, shape, flat.dtype, strides, memory);
  return default_device() == Device::cpu() ? view : view.to(default_device());
}

Array owned(const Tensor& x) { return borrowed(x, x.shape, {}, 0, End::back).copy(); }

Operand weak(Real x, DType dtype) {
  if (dtype == bool_) return x != 0;
  if (oracle::is_float(dtype)) return static_cast<double>(x);
  if (x < 0) return static_cast<std::int64_t>(x);
  return static_cast<std::uint64_t>(x);
}

Tensor read(const Array& x) { return read_into(x.eval(), End::back); }

Tensor read_into(const Array& x, End guarded) {
  const Shape shape = x.shape();
  Tensor result{x.dtype(), {shape.begin(), shape.end()}};
  switch (x.dtype()) {
    case bool_: copy_out<bool>(x, guarded, result); break;
    case int8: copy_out<std::int8_t>(x, guarded, result); break;
    case int16: copy_out<std::int16_t>(x, guarded, result); break;
    case int32: copy_out<std::int32_t>(x, guarded, result); break;
    case int64: copy_out<std::int64_t>(x, guarded, result); break;
    case uint8: copy_out<std::uint8_t>(x, guarded, result); break;
    case uint16: copy_out<std::uint16_t>(x, guarded, result); break;
    case uint32: copy_out<std::uint32_t>(x, guarded, result); break;
    case uint64: copy_out<std::uint64_t>(x, guarded, result); break;
    case float64: copy_out<double>(x, guarded, result); break;
    default: copy_out<float>(x, guarded, result);
  }
  return result;
}

}  // namespace weft::fuzz
