// Where the library builds one graph or another by size, for speed alone. An exported function's
// graph has to serve many sizes, so it has these chosen for it.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/error.hpp>

namespace weft::engine {

struct Choices {
  enum class Blas : std::uint8_t { by_size, at_any_size, never };

  Blas blas = Blas::by_size;
  bool sizes_are_free = false;
};

inline thread_local constinit Choices choices;

class ScopedChoices {
 public:
  explicit ScopedChoices(Choices chosen) : outer_(std::exchange(choices, chosen)) {}
  ScopedChoices(const ScopedChoices&) = delete;
  ScopedChoices& operator=(const ScopedChoices&) = delete;
  ~ScopedChoices() { choices = outer_; }

 private:
  Choices outer_;
};

/// An array would have more than 2^48 elements.
struct TooLarge : ShapeError {
  using ShapeError::ShapeError;
};

}  // namespace weft::engine
