// What the routines of linear algebra and of Fourier transforms can be asked to do.
#pragma once

#include <array>
#include <cstdint>

namespace weft::runtime {

struct MatrixTask {
  enum class Kind : std::uint8_t { lu, solve, cholesky, qr, eigh, svd };
  /// What the matrix of a solve holds.
  enum class Method : std::uint8_t { lu, upper, lower, unit_upper, unit_lower };

  Kind kind;
  Method method = Method::lu;
  bool transposed = false;

  const char* name() const {
    return std::array{"lu", "solve", "cholesky", "qr", "eigh", "svd"}[static_cast<int>(kind)];
  }
  bool is_lower() const { return method == Method::lower || method == Method::unit_lower; }
  bool is_unit() const { return method >= Method::unit_upper; }

  std::int64_t packed() const {
    return static_cast<int>(kind) | static_cast<int>(method) << 4 | int{transposed} << 8;
  }
  static MatrixTask unpacked(std::int64_t word) {
    return {static_cast<Kind>(word & 15), static_cast<Method>(word >> 4 & 15), word >> 8 != 0};
  }
};

struct FourierTask {
  enum class Kind : std::uint8_t {
    forward,
    backward,
    from_real,  ///< forward, from `2 * h` real numbers to `h + 1` terms
    to_real,    ///< backward, the other way
  };
  /// What the result is divided by.
  enum class Divisor : std::uint8_t { one, root, length };

  Kind kind;
  Divisor divisor;
};

}  // namespace weft::runtime
