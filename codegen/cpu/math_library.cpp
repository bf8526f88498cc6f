#include "codegen/cpu/math_library.hpp"

#include <array>
#include <cmath>

// SLEEF's header declares only what the including file could itself call, and this file is compiled
// for no vector unit, so the names are declared here for their addresses alone. They are the cinz
// and finz forms because the plain ones pick a method for a whole vector, which lets one lane
// change another's bits.
// clang-format off
#define WEFT_SSE4(ROW, name, accuracy) \
  ROW(Sleef_cinz_##name##f4_##accuracy##sse4) ROW(Sleef_cinz_##name##d2_##accuracy##sse4)
#define WEFT_AVX2(ROW, name, accuracy) \
  ROW(Sleef_finz_##name##f8_##accuracy##avx2) ROW(Sleef_finz_##name##d4_##accuracy##avx2)
#define WEFT_AVX512(ROW, name, accuracy) \
  ROW(Sleef_finz_##name##f16_##accuracy##avx512f) ROW(Sleef_finz_##name##d8_##accuracy##avx512f)
#define WEFT_NEON(ROW, name, accuracy) \
  ROW(Sleef_finz_##name##f4_##accuracy##advsimd) ROW(Sleef_finz_##name##d2_##accuracy##advsimd)

#define WEFT_DECLARE(symbol) extern "C" void symbol();
#define WEFT_DECLARE_ALL(name, accuracy, ...) \
  WEFT_SSE4(WEFT_DECLARE, name, accuracy)     \
  WEFT_AVX2(WEFT_DECLARE, name, accuracy)     \
  WEFT_AVX512(WEFT_DECLARE, name, accuracy)   \
  WEFT_NEON(WEFT_DECLARE, name, accuracy)

#define WEFT_ADDRESS(symbol) reinterpret_cast<void (*)()>(::symbol),
#define WEFT_SLOTS(UNIT, name, accuracy) \
  UNIT(WEFT_ADDRESS, name, accuracy) WEFT_ADDRESS(name##f) WEFT_ADDRESS(name)
#define WEFT_SSE4_SLOTS(name, accuracy, ...) WEFT_SLOTS(WEFT_SSE4, name, accuracy)
#define WEFT_AVX2_SLOTS(name, accuracy, ...) WEFT_SLOTS(WEFT_AVX2, name, accuracy)
#define WEFT_AVX512_SLOTS(name, accuracy, ...) WEFT_SLOTS(WEFT_AVX512, name, accuracy)
#define WEFT_NEON_SLOTS(name, accuracy, ...) WEFT_SLOTS(WEFT_NEON, name, accuracy)
// clang-format on

WEFT_MATH_FUNCTIONS(WEFT_DECLARE_ALL)

namespace weft::codegen {

const void* math_table([[maybe_unused]] CpuTarget target) {
#ifdef __x86_64__
  static const std::array sse4{WEFT_MATH_FUNCTIONS(WEFT_SSE4_SLOTS)};
  static const std::array avx2{WEFT_MATH_FUNCTIONS(WEFT_AVX2_SLOTS)};
  static const std::array avx512{WEFT_MATH_FUNCTIONS(WEFT_AVX512_SLOTS)};
  if (target == x86_64_v4) return avx512.data();
  return target == x86_64_v3 ? avx2.data() : sse4.data();
#else
  static const std::array neon{WEFT_MATH_FUNCTIONS(WEFT_NEON_SLOTS)};
  return neon.data();
#endif
}

}  // namespace weft::codegen
