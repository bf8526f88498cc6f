// Looking at what a call throws.
#pragma once

#include <exception>
#include <string>

#include <weft/error.hpp>

namespace weft::test {

/// The name of the exception's class, if it is one of those that bad input may cause.
inline std::string type_of(const std::exception& error) {
  if (dynamic_cast<const ShapeError*>(&error)) return "ShapeError";
  if (dynamic_cast<const DTypeError*>(&error)) return "DTypeError";
  if (dynamic_cast<const IndexError*>(&error)) return "IndexError";
  if (dynamic_cast<const ValueError*>(&error)) return "ValueError";
  return "an unexpected exception";
}

/// "IndexError: take: index 7 is ...", or "no error".
template <class Action>
std::string error_of(Action action) {
  try {
    static_cast<void>(action());
  } catch (const std::exception& error) {
    return type_of(error) + ": " + error.what();
  }
  return "no error";
}

}  // namespace weft::test
