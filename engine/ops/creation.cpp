// Arrays from the host's memory, and arrays of one value.
#include <weft/creation.hpp>

#include <weft/elementwise.hpp>
#include <weft/layout.hpp>

#include "engine/ops/fail.hpp"
#include "engine/ops/promote.hpp"
#include "engine/ops/views.hpp"
#include "engine/place.hpp"
#include "engine/primitives.hpp"

namespace weft {

using namespace ops;

namespace {

/// Where a strided array's elements lie, counted from its first.
struct Footprint {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  bool row_major = true;
};

/// For a shape that is not empty.
Footprint footprint(const Shape& shape, std::int64_t size, const Shape& strides) {
  if (strides.empty()) return {0, size - 1};
  Footprint result;
  std::int64_t dense_stride = size;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t steps = shape[axis] - 1;
    if (steps == 0) continue;
    dense_stride /= shape[axis];
    result.row_major = result.row_major && strides[axis] == dense_stride;
    const std::int64_t longest =
        (detail::max_elements - 1 - result.highest + result.lowest) / steps;
    if (strides[axis] > longest || strides[axis] < -longest) {
      fail<ShapeError>("borrow", "shape {} with strides {} spans more than 2^48 elements", shape,
                       strides);
    }
    (strides[axis] < 0 ? result.lowest : result.highest) += strides[axis] * steps;
  }
  return result;
}

void require_one_stride_each(const Shape& shape, const Shape& strides) {
  if (!strides.empty() && strides.size() != shape.size()) {
    fail<ShapeError>("borrow", "strides {} do not match shape {}", strides, shape);
  }
}

void require_size(const char* name, std::size_t count, const Shape& shape, std::int64_t size) {
  if (std::cmp_not_equal(count, size)) {
    fail<ShapeError>(name, "{} values do not fill shape {}, which has {}", count, shape, size);
  }
}

Array fill(const char* name, const Shape& shape, Operand&& value, DType dtype) {
  checked_size(name, shape);
  const Number* number = known_number(value);
  if (number != nullptr && fits(*number, dtype)) return constant(*number, dtype, shape);
  return broadcast_to(assignable_values(name, to_array(name, std::move(value), dtype), shape),
                      shape);
}

}  // namespace

Array detail::copy_elements(HostElements elements, const Shape& shape, std::optional<DType> dtype,
                            Overflow overflow) {
  require_size("array", elements.count, shape, checked_size("array", shape));
  const DType to = dtype.value_or(elements.dtype);
  if (overflow == Overflow::raise && to != elements.dtype) {
    const auto* bytes = static_cast<const std::byte*>(elements.data);
    for (std::size_t i = 0; i < elements.count; ++i) {
      require_fit("array", load(bytes + i * itemsize(elements.dtype), elements.dtype), to);
    }
  }
  auto buffer = std::make_shared<runtime::Buffer>(elements.count * itemsize(to));
  convert(elements.data, elements.dtype, buffer->data(), to, elements.count);
  return primitive::input(engine::moved_to(std::move(buffer), engine::default_place()), shape, to);
}

void detail::raise_ragged(std::size_t length, std::int64_t expected) {
  fail<ShapeError>("array", "a list of {} stands beside one of {}", length, expected);
}

Array detail::borrow_pointer(Device device, const void* data, DType dtype, const Shape& shape,
                             const Shape& strides, std::shared_ptr<const void> owner) {
  const std::int64_t size = checked_size("borrow", shape);
  require_one_stride_each(shape, strides);
  const int place = engine::checked_place(device);
  if (size == 0) return primitive::placed(constant(0, dtype, shape), place);
  if (data == nullptr) fail<ValueError>("borrow", "the pointer is null, for shape {}", shape);
  if (reinterpret_cast<std::uintptr_t>(data) % itemsize(dtype) != 0) {
    fail<ValueError>("borrow", "the address {} is not aligned for {}", data, dtype);
  }

  const auto [lowest, highest, row_major] = footprint(shape, size, strides);
  const std::int64_t spanned = highest - lowest + 1;
  const auto* start = static_cast<const std::byte*>(data) + lowest * itemsize(dtype);
  const std::size_t bytes = spanned * itemsize(dtype);
  if (place != runtime::on_host) engine::admit("borrow", {start, bytes}, place);
  auto buffer = std::make_shared<runtime::Buffer>(start, bytes, std::move(owner), place);
  if (row_major) return primitive::input(std::move(buffer), shape, dtype);

  // The stride of an axis of extent 1 is never used, so it has not been held to the limit.
  Shape used;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    used.push_back(shape[axis] == 1 ? 0 : strides[axis]);
  }
  return primitive::strided(primitive::input(std::move(buffer), spanned, dtype), shape, used,
                            -lowest);
}

Array detail::borrow_elements(HostElements elements, const Shape& shape, const Shape& strides,
                              std::shared_ptr<const void> owner) {
  const std::int64_t size = checked_size("borrow", shape);
  require_one_stride_each(shape, strides);
  if (strides.empty()) {
    require_size("borrow", elements.count, shape, size);
  } else if (size > 0) {
    const Footprint reach = footprint(shape, size, strides);
    if (reach.lowest < 0 || std::cmp_greater_equal(reach.highest, elements.count)) {
      fail<ShapeError>("borrow", "shape {} with strides {} reaches outside the {} elements given",
                       shape, strides, elements.count);
    }
  }
  return borrow_pointer(Device::cpu(), elements.data, elements.dtype, shape, strides,
                        std::move(owner));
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
  return primitive::placed(
      fill("full_like", shape_of(x), std::move(value), dtype.value_or(x.dtype())),
      engine::place_of(x));
}

Array eye(detail::Int n, DType dtype) {
  checked_size("eye", {n.value, n.value});
  return astype(on_default_device(primitive::iota(n, 0, 1, 1)) == primitive::iota(n), dtype);
}

}  // namespace weft
