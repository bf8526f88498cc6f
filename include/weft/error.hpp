// The exceptions that Weft throws. After any of them, the arrays that the program holds are intact.
#pragma once

#include <new>
#include <stdexcept>
#include <string_view>

#include <weft/export.hpp>

namespace weft {

/// The base of every exception that Weft throws.
struct WEFT_API Error : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Shapes that do not broadcast, a bad reshape or axis, or a rank or size past the limits.
struct WEFT_API ShapeError : Error {
  using Error::Error;
};

/// A dtype that the operation does not take, or a number that does not fit its dtype.
struct WEFT_API DTypeError : Error {
  using Error::Error;
};

/// An index out of range, too many indices, or a mask of the wrong length.
struct WEFT_API IndexError : Error {
  using Error::Error;
};

/// Any other bad argument or setting.
struct WEFT_API ValueError : Error {
  using Error::Error;
};

/// A matrix that is singular or not positive definite, or a factorisation that does not converge.
struct WEFT_API LinAlgError : ValueError {
  using ValueError::ValueError;
};

/// An operation needs a library that is not installed.
struct WEFT_API MissingLibrary : Error {
  using Error::Error;
};

/// A value was needed while a function was being traced.
struct WEFT_API TraceError : Error {
  using Error::Error;
};

/// A kernel could not be compiled, or was not cached and no compiler is at hand.
struct WEFT_API CompileError : Error {
  using Error::Error;
};

/// A device is missing, unsupported or has failed.
struct WEFT_API DeviceError : Error {
  using Error::Error;
};

/// An allocation failed.
struct WEFT_API OutOfMemory : Error {
  using Error::Error;
};

/// A file could not be read or written, or does not hold what it should.
struct WEFT_API IOError : Error {
  using Error::Error;
};

/// Weft caught itself breaking one of its own rules. This is a bug in Weft, not in the caller.
struct WEFT_API InternalError : Error {
  using Error::Error;
};

namespace detail {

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

}  // namespace detail
}  // namespace weft
