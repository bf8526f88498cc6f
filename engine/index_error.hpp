// The message of an IndexError.
#pragma once

#include <cstdint>
#include <string>

#include "engine/primitives.hpp"

namespace weft::engine {

std::string describe_bad_index(std::uint64_t bits, bool is_signed,
                               const primitive::CheckSite& site);

}  // namespace weft::engine
