// Failed allocations of the standard library's, as OutOfMemory.
#pragma once

#include <new>
#include <stdexcept>
#include <string_view>

#include <weft/export.hpp>

namespace weft::detail {

[[noreturn]] WEFT_API void raise_out_of_memory(std::string_view operation);

/// Runs `body`, whose containers grow with the data, and raises OutOfMemory if one cannot.
template <class Body>
auto allocating(std::string_view operation, const Body& body) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    raise_out_of_memory(operation);
  } catch (const std::length_error&) {
    raise_out_of_memory(operation);
  }
}

}  // namespace weft::detail
