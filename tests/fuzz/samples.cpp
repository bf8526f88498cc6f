#include "tests/fuzz/samples.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace weft::fuzz {
namespace {

Real special_value(Dice& dice, DType dtype) {
  if (!oracle::is_float(dtype)) {
    const std::uint64_t top = std::uint64_t{1} << (8 * itemsize(dtype) - 1);
    const auto bits = dice.one_of<std::uint64_t>({0, top, top >> 31, top >> 32});
    return oracle::wrapped(bits - dice.one_of({0, 1, 1, 6}), dtype);
  }
  const oracle::Format format = oracle::format_of(dtype);
  const Real size = dice.one_of<Real>(
      {0, 0, NAN, INFINITY, format.greatest, 0.5, format.least_normal, format.least_normal / 4});
  return dice.chance(50) ? size : -size;
}

}  // namespace

DType random_dtype(Dice& dice) {
  if (dice.chance(55)) return dice.one_of({float32, float32, int32, int64, float64});
  return static_cast<DType>(dice.below(static_cast<int>(float64) + 1));
}

DType random_integer_dtype(Dice& dice) {
  if (dice.chance(60)) return dice.one_of({int32, int64});
  return dice.one_of({int8, int16, uint8, uint16, uint32, uint64});
}

// Vectors, blocks, tiles and size classes all end at powers of two.
std::int64_t random_extent(Dice& dice, std::int64_t most) {
  if (most <= 1) return 1;
  const std::int64_t power = std::int64_t{1}
                             << dice.below(std::bit_width(static_cast<std::uint64_t>(most)));
  switch (dice.below(5)) {
    case 0: return dice.between(2, std::min<std::int64_t>(most, 5));
    case 1: return dice.between(1, std::min<std::int64_t>(most, 20));
    case 2: return dice.between(power, std::min(most, 2 * power));
    default: return std::clamp<std::int64_t>(power + dice.one_of({-1, 0, 0, 1}), 1, most);
  }
}

Extents random_shape(Dice& dice, std::int64_t most) {
  if (dice.chance(2)) return {};
  const int rank = dice.one_of({1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4, 5});
  Extents shape(rank, 1);
  const Extents order = dice.permutation(rank);
  for (const std::int64_t axis : order) {
    const std::int64_t room = most / oracle::product(shape);
    const auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(room)));
    if (axis != order.back()) {
      shape[axis] = random_extent(dice, room / 2);
    } else if (dice.chance(50)) {
      shape[axis] = dice.between((room + 1) / 2, room);
    } else {
      shape[axis] = std::clamp<std::int64_t>(power + dice.between(-1, 1), 1, room);
    }
  }
  if (dice.chance(2)) shape[order.front()] = 0;
  return shape;
}

Extents random_factors(Dice& dice, std::int64_t size) {
  Extents shape(dice.one_of({1, 2, 2, 2, 3, 3, 4}), 1);
  for (std::int64_t prime = 2; prime * prime <= size; ++prime) {
    for (; size % prime == 0; size /= prime) shape[dice.below(std::ssize(shape))] *= prime;
  }
  shape[dice.below(std::ssize(shape))] *= size;
  return shape;
}

Real random_value(Dice& dice, DType dtype, Flavour flavour) {
  if (flavour == Flavour::sparse && !dice.chance(3)) return 0;
  if (dtype == bool_) return dice.chance(flavour == Flavour::signs ? 97 : 50) ? 1 : 0;
  if (flavour == Flavour::special && dice.chance(4)) return special_value(dice, dtype);
  if (flavour == Flavour::signs) return oracle::converted(dice.one_of({1, -1}), int64, dtype);
  if (flavour < Flavour::wide && flavour != Flavour::rough) {
    return dice.between(detail::is_unsigned(dtype) ? 0 : -9, 9);
  }
  if (!oracle::is_float(dtype)) return oracle::wrapped(dice.bits(), dtype);
  const Real x = dice.bits() * 0x1p-62L - 2;
  if (flavour == Flavour::half_zeros) return oracle::rounded(std::max<Real>(x, 0), dtype);
  const oracle::Format format = oracle::format_of(dtype);
  const int top = std::ilogb(format.greatest), bottom = std::ilogb(format.least_normal);
  const int exponent = flavour == Flavour::wide     ? dice.between(-top, top)
                       : flavour == Flavour::vast   ? top - dice.below(3)
                       : flavour == Flavour::minute ? bottom + dice.between(-format.digits, 4)
                                                    : 0;
  return oracle::rounded(std::clamp(std::ldexp(x, exponent), -format.greatest, format.greatest),
                         dtype);
}

}  // namespace weft::fuzz
