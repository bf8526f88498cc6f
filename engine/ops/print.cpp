#include <weft/print.hpp>

#include <ostream>

namespace weft {

std::ostream& operator<<(std::ostream& stream, const Array& x) {
  return stream << detail::to_string(x);
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << detail::to_string(shape);
}

std::ostream& operator<<(std::ostream& stream, DType dtype) {
  return stream << detail::name_of(dtype);
}

std::ostream& operator<<(std::ostream& stream, Device device) {
  return stream << detail::to_string(device);
}

}  // namespace weft
