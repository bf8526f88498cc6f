// The math functions that a kernel does not inline. It calls them through a table that it is
// handed, so that its image names no outside symbol.
#pragma once

#include <cstdint>

#include <weft/dtype.hpp>

#include "target/cpu_target.hpp"

namespace weft::codegen {

// The accuracy is SLEEF's name for a bound on the error: u10 is 1.0 ulp. Functions from which
// people expect round answers, such as log2(8), take the slower form. SLEEF gives infinity for some
// arguments whose results are finite; those rows say so, and the C library does such lanes again.
//
//  name     accuracy  overflows early
// clang-format off
#define WEFT_MATH_FUNCTIONS(ROW) \
  ROW(expm1,  u10,  true)        \
  ROW(log1p,  u10,  true)        \
  ROW(log2,   u10,  false)       \
  ROW(log10,  u10,  false)       \
  ROW(sin,    u35,  false)       \
  ROW(cos,    u35,  false)       \
  ROW(tan,    u35,  false)       \
  ROW(asin,   u35,  false)       \
  ROW(acos,   u35,  false)       \
  ROW(atan,   u35,  false)       \
  ROW(sinh,   u35,  true)        \
  ROW(cosh,   u35,  true)        \
  ROW(asinh,  u10,  true)        \
  ROW(acosh,  u10,  true)        \
  ROW(atanh,  u10,  false)       \
  ROW(erf,    u10,  false)       \
  ROW(pow,    u10,  true)        \
  ROW(atan2,  u35,  false)       \
  ROW(hypot,  u05,  true)        \
  ROW(fmod,      ,  true)
// clang-format on

enum class MathFunction : std::uint8_t {
#define WEFT_MATH_NAME(name, ...) name,
  WEFT_MATH_FUNCTIONS(WEFT_MATH_NAME)
#undef WEFT_MATH_NAME
};

enum class MathForm : std::uint8_t {
  vector,  ///< SLEEF's, on the target's whole vectors
  scalar,  ///< the C library's
};

/// Where the table holds a function's address, for float32 or float64.
constexpr int math_slot(MathFunction function, MathForm form, DType dtype) {
  return 4 * static_cast<int>(function) + 2 * static_cast<int>(form) + (dtype == float64 ? 1 : 0);
}

/// The table of addresses, for a target of this machine. Only libweft calls this, so the compiler
/// module needs no SLEEF.
const void* math_table(CpuTarget target);

}  // namespace weft::codegen
