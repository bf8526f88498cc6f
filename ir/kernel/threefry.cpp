#include "ir/kernel/threefry.hpp"

#include <array>
#include <cstdint>

namespace weft::ir {

ValueId threefry(KernelBuilder& build, ValueId key, ValueId counter) {
  constexpr int rounds = 20;
  constexpr std::array rotations{13, 15, 26, 6, 17, 29, 16, 24};
  constexpr std::uint32_t parity = 0x1bd1'1bda;

  const auto apply = [&](Op op, ValueId a, ValueId b) {
    return build.elementwise(op, build.kernel[a].dtype, {a, b});
  };
  const auto apply_number = [&](Op op, ValueId a, std::uint64_t number) {
    return apply(op, a, build.constant(build.kernel[a].dtype, number));
  };
  const auto words = [&](ValueId x) {
    const ValueId low = build.cast(x, uint32);
    return std::array{low,
                      build.cast(apply_number(Op::shift_right, build.cast(x, uint64), 32), uint32)};
  };

  const auto [k0, k1] = words(key);
  const std::array keys{k0, k1, apply_number(Op::bit_xor, apply(Op::bit_xor, k0, k1), parity)};
  auto [a, b] = words(counter);
  a = apply(Op::add, a, keys[0]);
  b = apply(Op::add, b, keys[1]);
  for (int round = 0; round < rounds; ++round) {
    a = apply(Op::add, a, b);
    const ValueId up = apply_number(Op::shift_left, b, rotations[round % 8]);
    const ValueId down = apply_number(Op::shift_right, b, 32 - rotations[round % 8]);
    b = apply(Op::bit_xor, apply(Op::bit_or, up, down), a);
    if (round % 4 != 3) continue;
    const int injection = round / 4 + 1;
    a = apply(Op::add, a, keys[injection % 3]);
    b = apply(Op::add, b, apply_number(Op::add, keys[(injection + 1) % 3], injection));
  }
  const ValueId high = apply_number(Op::shift_left, build.cast(b, uint64), 32);
  return apply(Op::bit_or, high, build.cast(a, uint64));
}

}  // namespace weft::ir
