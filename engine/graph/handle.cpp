#include "engine/graph/handle.hpp"

#include <utility>

#include "engine/graph/node.hpp"

namespace weft {

using detail::Handle;

const Shape& engine::shape_of(const Array& x) { return Handle::node(x).shape; }

Array::Array(const Array& other)
    : node_(other.node_ != nullptr ? Handle::retain(*other.node_) : nullptr) {}

Array& Array::operator=(const Array& other) & { return *this = Array(other); }

Array& Array::operator=(Array&& other) & noexcept {
  const Array old = Handle::adopt(std::exchange(node_, std::exchange(other.node_, nullptr)));
  return *this;
}

Shape Array::shape() const { return Handle::node(*this).shape; }
std::int64_t Array::shape(detail::Int axis) const { return Handle::node(*this).shape[axis]; }
std::int64_t Array::size() const { return Handle::node(*this).size; }
int Array::ndim() const { return static_cast<int>(Handle::node(*this).shape.size()); }
DType Array::dtype() const { return Handle::node(*this).dtype; }

}  // namespace weft
