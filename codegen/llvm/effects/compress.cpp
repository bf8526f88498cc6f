#include "codegen/llvm/effects/compress.hpp"

#include <array>

#include "codegen/llvm/loops/access.hpp"

namespace weft::codegen {
namespace {

/// For each byte, the positions of its set bits.
std::vector<std::uint8_t> permutations() {
  std::vector<std::uint8_t> table(256 * 8);
  for (std::size_t bits = 0; bits < 256; ++bits) {
    for (std::size_t lane = 0, next = 0; lane < 8; ++lane) {
      if ((bits >> lane & 1) != 0) table[8 * bits + next++] = static_cast<std::uint8_t>(lane);
    }
  }
  return table;
}

/// Moves the selected ones of 8 lanes to the front, with AVX2.
Value move_to_front(Value x, Value bits) {
  Builder& builder = *x.builder;
  const Value order = convert((builder.table(permutations()) + bits * 8).load(8), int32);
  const auto permute = [&](Value words) {
    return builder.intrinsic("llvm.x86.avx2.permd", {}, {int32, 8}, {words, order});
  };
  const DType dtype = x.type.dtype;
  if (dtype == bool_) return convert(permute(convert(x, int32)), bool_);
  if (itemsize(dtype) == 8) {
    const Value words = bitcast(x, Type{int32, 16});
    const Value low = permute(shuffle(words, words, std::array{0, 2, 4, 6, 8, 10, 12, 14}));
    const Value high = permute(shuffle(words, words, std::array{1, 3, 5, 7, 9, 11, 13, 15}));
    constexpr std::array zip{0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15};
    return bitcast(shuffle(low, high, zip), x.type);
  }
  const DType word = unsigned_like(dtype);
  return bitcast(convert(permute(convert(bitcast(x, word), int32)), word), dtype);
}

}  // namespace

Value count_bits(Value bits) {
  return convert(bits.builder->intrinsic("llvm.ctpop", {bits.type}, bits.type, {bits}), int64);
}

void store_selected(Pointer to, Value vector, Value bits) {
  const int lanes = vector.type.lanes;
  const int group = to.builder->target().permutes_words && lanes % 8 == 0 ? 8 : 1;
  for (int first = 0; first < lanes; first += group) {
    const Value selected = bits >> first & ((1 << group) - 1);
    const Value part = lanes == 1 ? vector : slice(vector, first, group);
    to.store(group == 1 ? part : move_to_front(part, selected));
    to = to + (group == 1 ? selected : count_bits(selected));
  }
}

void store_one_by_one(Pointer to, Value vector, Value bits) {
  const Pointer lanes = spill(vector);
  const Variable left(bits), place(to.builder->index(0));
  const auto store_next = [&] {
    (to + place.get()).store((lanes + count_bits((left.get() & -left.get()) - 1)).load());
    place.set(place.get() + 1);
    left.set(left.get() & (left.get() - 1));
  };
  to.builder->repeat_while([&] { return left.get() != 0; }, store_next);
}

}  // namespace weft::codegen
