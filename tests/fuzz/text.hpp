// Values as C++ source.
#pragma once

#include <string>
#include <string_view>

#include "tests/oracle/tensor.hpp"

namespace weft::fuzz {

std::string source_of(DType dtype);
std::string source_of(const oracle::Extents& extents);
std::string source_of(oracle::Real number);
inline std::string source_of(std::string_view words) { return std::string(words); }
std::string source_of(std::integral auto number) { return std::to_string(number); }

template <class... Parts>
std::string text(const Parts&... parts) {
  std::string result;
  (result.append(source_of(parts)), ...);
  return result;
}

}  // namespace weft::fuzz
