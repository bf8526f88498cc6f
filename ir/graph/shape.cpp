#include <weft/shape.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weft/error.hpp>

namespace weft {

void Shape::make_room() {
  if (size_ == detail::max_rank) {
    throw ShapeError(fmt::format("shape: an array has at most {} axes", detail::max_rank));
  }
  if (spill_) return;
  spill_ = std::make_unique<Spill>();
  std::ranges::copy(inline_, spill_->begin());
}

void Shape::raise_bad_axis(std::int64_t axis) const {
  throw ShapeError(
      fmt::format("shape: axis {} is out of range for shape {}", axis, detail::to_string(*this)));
}

std::string detail::to_string(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

}  // namespace weft
