#include <string>

#include <weft/error.hpp>

namespace weft {
namespace {

// Made while there is memory, and never freed, since the host may evaluate as it exits.
const OutOfMemory& out_of_memory = *new OutOfMemory("eval: out of memory");

}  // namespace

void detail::raise_out_of_memory(std::string_view operation) try {
  throw OutOfMemory(std::string(operation) + ": out of memory");
} catch (const std::bad_alloc&) {
  throw OutOfMemory(out_of_memory);
}

}  // namespace weft
