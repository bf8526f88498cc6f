// The routines. Each is defined, as `NAME_routine`, in a file of its own in this folder.
#include <array>

#include "engine/primitives/definition.hpp"

#define WEFT_ROUTINES(ROW) \
  ROW(matmul)              \
  ROW(sort)                \
  ROW(lapack)              \
  ROW(fourier)

namespace weft::primitive {

#define WEFT_ROW(name) extern const Definition name##_routine;
WEFT_ROUTINES(WEFT_ROW)
#undef WEFT_ROW

std::span<const Definition* const> routines() {
#define WEFT_ROW(name) &name##_routine,
  static constexpr std::array table{WEFT_ROUTINES(WEFT_ROW)};
#undef WEFT_ROW
  return table;
}

}  // namespace weft::primitive
