#include <weft/allocating.hpp>

#include <string>

#include <weft/error.hpp>

#include "engine/eval/evaluation.hpp"

namespace weft {

void detail::raise_out_of_memory(std::string_view operation) try {
  throw OutOfMemory(std::string(operation) + ": out of memory");
} catch (const std::bad_alloc&) {
  engine::raise_out_of_memory();
}

}  // namespace weft
