#include "tests/accuracy/operands.hpp"

#include <cmath>
#include <cstdlib>
#include <numbers>

#include "tests/fuzz/dice.hpp"

namespace weft::fuzz {
namespace {

Real random_operand(Dice& dice, DType dtype) {
  const oracle::Format format = oracle::format_of(dtype);
  const Real fraction = dice.bits() * 0x1p-64L;
  const Real nudge = std::ldexp(2 * fraction - 1, -dice.below(format.digits + 2));
  const int least = std::ilogb(format.spacing(0)), most = std::ilogb(format.greatest);
  switch (dice.below(8)) {
    case 0:
      return dice.one_of<Real>({0, 0.5, 1, 2, 3, NAN, INFINITY, format.greatest,
                                format.least_normal, format.spacing(0)});
    case 1: return 1 + nudge;
    case 2: return dice.between(0, 1 << dice.below(20)) * std::numbers::pi_v<Real> / 2 + nudge;
    case 3: return fraction * (1 - least) * std::numbers::ln2;
    case 4: return std::ldexp(1 + fraction, dice.between(least, most));
    default: return std::ldexp(1 + fraction, dice.between(-6, 4));
  }
}

}  // namespace

Tensor random_operands(std::uint64_t seed, DType dtype, std::int64_t count) {
  const char* const chosen = std::getenv("WEFT_TEST_SAMPLES");
  Tensor x{dtype, {chosen ? std::stoll(chosen) : count}};
  Dice dice(seed);
  while (x.size() < x.shape[0]) {
    const Real size = oracle::rounded(random_operand(dice, dtype), dtype);
    x.values.push_back(dice.chance(35) ? -size : size);
  }
  return x;
}

}  // namespace weft::fuzz
