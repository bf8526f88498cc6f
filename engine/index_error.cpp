#include "engine/index_error.hpp"

#include <fmt/format.h>

namespace weft {

std::string engine::describe_bad_index(std::uint64_t bits, bool is_signed,
                                       const primitive::CheckSite& site) {
  const std::string index =
      is_signed ? std::to_string(static_cast<std::int64_t>(bits)) : std::to_string(bits);
  std::string text = fmt::format("{}: index {} is out of range for axis {} of size {}",
                                 site.operation, index, site.axis, site.extent);
  if (site.file != nullptr) text += fmt::format(" (called at {}:{})", site.file, site.line);
  return text;
}

void primitive::raise_index_error(std::int64_t index, const CheckSite& site) {
  throw IndexError(engine::describe_bad_index(static_cast<std::uint64_t>(index), true, site));
}

void primitive::raise_index_error(std::uint64_t index, const CheckSite& site) {
  throw IndexError(engine::describe_bad_index(index, false, site));
}

}  // namespace weft
