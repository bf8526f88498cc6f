// Copies of the host's values, and arrays of one value.
#include <weft/creation.hpp>
#include <weft/elementwise.hpp>
#include <weft/interpreter.hpp>
#include <weft/layout.hpp>

#include "engine/graph/fail.hpp"
#include "engine/graph/place.hpp"
#include "engine/graph/primitives.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/views.hpp"

namespace weft {

using namespace ops;

namespace {

Array fill(const char* name, const Shape& shape, Operand&& value, DType dtype) {
  checked_size(name, shape);
  const Number* number = detail::Access::number(value);
  if (number != nullptr && fits(*number, dtype)) return constant(*number, dtype, shape);
  return broadcast_to(assignable_values(name, to_array(name, std::move(value), dtype), shape),
                      shape);
}

}  // namespace

Array detail::copy_elements(HostElements elements, const Shape& shape, std::optional<DType> dtype,
                            Overflow overflow) {
  require_size("array", elements.count, shape);
  const DType to = dtype.value_or(elements.dtype);
  if (overflow == Overflow::raise && to != elements.dtype && !is_complex(elements.dtype)) {
    const auto* bytes = static_cast<const std::byte*>(elements.data);
    for (std::size_t i = 0; i < elements.count; ++i) {
      require_fit("array", load(bytes + i * itemsize(elements.dtype), elements.dtype), to);
    }
  }
  auto buffer = std::make_shared<runtime::Buffer>(elements.count * itemsize(to));
  convert(elements.data, elements.dtype, buffer->data(), to, elements.count);
  return primitive::input(engine::moved_to(std::move(buffer), engine::default_place()), shape, to);
}

std::pair<Array, std::span<std::byte>> detail::allocate(const Shape& shape, DType dtype,
                                                        Device device) {
  const std::size_t bytes = zeros(shape, dtype).size() * itemsize(dtype);
  const auto buffer = std::make_shared<runtime::Buffer>(bytes, engine::checked_place(device));
  return {primitive::input(buffer, shape, dtype), {buffer->data(), bytes}};
}

void detail::raise_ragged(std::size_t length, std::int64_t expected) {
  fail<ShapeError>("array", "a list of {} stands beside one of {}", length, expected);
}

Array zeros(const Shape& shape, DType dtype) {
  return on_default_device(fill("zeros", shape, 0, dtype));
}
Array ones(const Shape& shape, DType dtype) {
  return on_default_device(fill("ones", shape, 1, dtype));
}

Array full(const Shape& shape, Operand value, DType dtype) {
  // A value that is an array has a device already.
  Array result = fill("full", shape, std::move(value), dtype);
  const int place = engine::resolved(engine::place_of(result));
  return primitive::placed(std::move(result), place);
}

Array zeros_like(const Array& x, std::optional<DType> dtype) { return full_like(x, 0, dtype); }
Array ones_like(const Array& x, std::optional<DType> dtype) { return full_like(x, 1, dtype); }

Array full_like(const Array& x, Operand value, std::optional<DType> dtype) {
  if (is_ragged(x))
    return where(ragged_like(x, ones_like(padded(x), bool_)),
                 to_array("full_like", std::move(value), dtype.value_or(x.dtype())), false);
  return primitive::placed(
      fill("full_like", shape_of(x), std::move(value), dtype.value_or(x.dtype())),
      engine::place_of(x));
}

Array eye(detail::Int n, DType dtype) { return eye(n.value, n.value, 0, dtype); }

Array eye(detail::Int rows, detail::Int columns, detail::Int k, DType dtype) {
  checked_size("eye", {rows.value, columns.value});
  const std::int64_t shift = std::clamp(k.value, -rows, columns.value);
  return astype(on_default_device(primitive::iota(rows, shift, 1, 1)) == primitive::iota(columns),
                dtype);
}

}  // namespace weft
