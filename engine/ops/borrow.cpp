// Arrays over the caller's memory.
#include <weft/creation.hpp>

#include "engine/graph/fail.hpp"
#include "engine/graph/loans.hpp"
#include "engine/graph/place.hpp"
#include "engine/graph/primitives.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/shapes.hpp"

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

}  // namespace

Array detail::borrow_pointer(Device device, const void* data, DType dtype, const Shape& shape,
                             const Shape& strides, std::shared_ptr<const void> owner) {
  const std::int64_t size = checked_size("borrow", shape);
  require_one_stride_each(shape, strides);
  const int place = engine::checked_place(device);
  if (size == 0) return primitive::placed(constant(0, dtype, shape), place);
  if (data == nullptr) fail<ValueError>("borrow", "the pointer is null, for shape {}", shape);
  if (reinterpret_cast<std::uintptr_t>(data) % itemsize(real_dtype(dtype)) != 0) {
    fail<ValueError>("borrow", "the address {} is not aligned for {}", data, dtype);
  }

  const auto [lowest, highest, row_major] = footprint(shape, size, strides);
  const std::int64_t spanned = highest - lowest + 1;
  const auto* start = static_cast<const std::byte*>(data) + lowest * itemsize(dtype);
  const std::size_t bytes = spanned * itemsize(dtype);
  if (place != runtime::on_host) engine::admit("borrow", {start, bytes}, place);
  auto buffer = std::make_shared<runtime::Buffer>(start, bytes, std::move(owner), place);
  if (row_major) return engine::lend(std::move(buffer), shape, dtype);

  // The stride of an axis of extent 1 is never used, so it has not been held to the limit.
  Shape used;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    used.push_back(shape[axis] == 1 ? 0 : strides[axis]);
  }
  return engine::lend(std::move(buffer), shape, dtype,
                      ir::Strided{-lowest, {used.begin(), used.end()}});
}

Array detail::borrow_elements(HostElements elements, const Shape& shape, const Shape& strides,
                              std::shared_ptr<const void> owner) {
  const std::int64_t size = checked_size("borrow", shape);
  require_one_stride_each(shape, strides);
  if (strides.empty()) {
    require_size("borrow", elements.count, shape);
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

}  // namespace weft
