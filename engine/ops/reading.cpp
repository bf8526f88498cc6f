// Getting elements out of an array. Conversions are done on the host, so they compile no kernel.
#include <memory>

#include <weft/elementwise.hpp>
#include <weft/interpreter.hpp>

#include "engine/eval/elements.hpp"
#include "engine/eval/evaluate.hpp"
#include "engine/graph/fail.hpp"
#include "engine/graph/loans.hpp"
#include "engine/graph/place.hpp"
#include "engine/graph/primitives.hpp"
#include "engine/graph/watcher.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/shapes.hpp"

namespace weft {

using namespace ops;

void Array::read(void* destination, DType as) const {
  convert(engine::elements(*this)->data(), dtype(), destination, as,
          static_cast<std::size_t>(size()));
}

void Array::read_item(void* destination, DType as) const {
  if (size() != 1) {
    fail<ShapeError>("item", "needs exactly one element, but shape {} has {}", shape(), size());
  }
  const detail::Node& node = detail::Handle::node(*this);
  if (const auto bits = node.place == runtime::on_host ? engine::known_bits(node) : std::nullopt)
    return convert(&*bits, dtype(), destination, as, 1);
  read(destination, as);
}

std::span<const std::byte> detail::bytes_of(const Array& x) {
  const std::shared_ptr<runtime::Buffer> buffer = engine::stored(x);
  if (buffer->device() != runtime::on_host) {
    fail<DeviceError>("span", "the array is on a GPU; use to_vector, or to(Device::cpu()) first");
  }
  const Node& node = Handle::node(x);
  const void* data =
      engine::is_strided_loan(node) ? engine::keep_packed(node, buffer) : buffer->data();
  return {static_cast<const std::byte*>(data), static_cast<std::size_t>(node.bytes())};
}

std::pair<Array, std::span<const std::byte>> detail::stored(const Array& x) {
  const std::shared_ptr<runtime::Buffer> buffer = engine::stored(x);
  return {primitive::input(buffer, shape_of(x), x.dtype()),
          {buffer->data(), static_cast<std::size_t>(Handle::node(x).bytes())}};
}

const void* Array::elements(DType expected) const {
  if (dtype() != expected) {
    fail<DTypeError>("span", "the array is {}, not {}; use to_vector or astype", dtype(), expected);
  }
  return detail::bytes_of(*this).data();
}

void Array::write(Device device, void* destination, std::size_t count, DType as) const {
  if (std::cmp_not_equal(count, size())) {
    fail<ShapeError>("copy_to", "the destination has {} elements, but shape {} has {}", count,
                     shape(), size());
  }
  if (!casts_in_kind(dtype(), as)) {
    fail<DTypeError>("copy_to", "{} does not go into a destination of {}; use astype", dtype(), as);
  }
  const int place = engine::checked_place(device);
  if (count == 0) return;
  if (place != runtime::on_host)
    engine::admit("copy_to", {static_cast<std::byte*>(destination), count * itemsize(as)}, place);
  engine::evaluate_into(as == dtype() ? *this : astype(as), destination, place);
}

Array Array::copy() const {
  if (transforms::is_watched(detail::Handle::node(*this))) return primitive::copy(*this).eval();
  if (const int place = engine::resolved(engine::place_of(*this)); place != runtime::on_host) {
    return primitive::input(duplicate(*engine::stored(*this), place), shape_of(*this), dtype())
        .eval();
  }
  auto buffer = std::make_shared<runtime::Buffer>(size() * itemsize(dtype()));
  write(Device::cpu(), buffer->data(), size(), dtype());
  return primitive::input(std::move(buffer), shape_of(*this), dtype());
}

}  // namespace weft
