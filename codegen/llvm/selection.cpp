#include "codegen/llvm/selection.hpp"

#include "codegen/llvm/access.hpp"
#include "codegen/llvm/compress.hpp"
#include "codegen/llvm/vector_loop.hpp"

namespace weft::codegen {
namespace {

constexpr std::int64_t block = ir::PackedMask::block;

/// The parts of an ir::PackedMask.
struct Packed {
  Packed(const Frame& frame, int buffer)
      : span(frame.kernel.grid > 0 ? frame.span(0)
                                   : Span{frame.builder.index(0), frame.builder.index(1)}),
        blocks(frame.kernel.grid > 0 ? (frame.extent(0) + (block - 1)) / block : span.end),
        totals(frame.buffer(buffer).as(int64)),
        bits((totals + (blocks + 1)).as(uint8)) {}

  Span span;
  Value blocks;
  Pointer totals, bits;
};

DType word_of(int lanes) {
  return lanes <= 8 ? uint8 : lanes == 16 ? uint16 : lanes == 32 ? uint32 : uint64;
}

/// Visits the mask, which has no axis if it is a single element.
void sweep(Frame& frame, Span span, const std::function<void(Scope&, Value position)>& body) {
  Scope scope(frame);
  if (frame.kernel.grid == 0) return body(scope, span.begin);
  const std::vector<ir::ValueId> roots = frame.kernel.roots();
  emit_vector_loop(scope, {0, span, frame.schedule.width, roots},
                   [&](Scope& inner) { body(inner, inner.position(0)); });
}

}  // namespace

void emit_pack(Frame& frame) {
  const ir::Effect& effect = frame.kernel.effects[0];
  const Packed packed(frame, effect.buffer);
  frame.builder.loop(packed.span.begin, packed.span.end, block, [&](Value begin) {
    const Variable count(frame.builder.index(0));
    // Compaction tests whole words, so the last block's spare bits are cleared too.
    const Value end = min(begin + block, packed.span.end);
    (packed.bits.as(uint64) + ((end - 1) >> 6)).store(frame.builder.constant({uint64}, 0));
    sweep(frame, {begin, end}, [&](Scope& scope, Value position) {
      const Value mask = splat(scope.live(effect.value), scope.lanes().width);
      const Value bits = mask.type.lanes > 1 ? to_bits(mask) : convert(mask, uint64);
      const DType word = word_of(mask.type.lanes);
      (packed.bits + (position >> 3)).as(word).store(convert(bits, word));
      count.set(count.get() + count_bits(bits));
    });
    (packed.totals + (begin / block + 1)).store(count.get());
  });
}

void emit_pack_totals(Frame& frame) {
  const Packed packed(frame, frame.kernel.effects[0].buffer);
  const Variable total(frame.builder.index(0));
  packed.totals.store(total.get());
  frame.builder.loop(1, packed.blocks + 1, [&](Value k) {
    total.set(total.get() + (packed.totals + k).load());
    (packed.totals + k).store(total.get());
  });
}

void emit_compact(Frame& frame) {
  Builder& builder = frame.builder;
  const ir::Effect& effect = frame.kernel.effects[0];
  const Packed packed(frame, effect.selection);
  const Pointer out = frame.buffer(effect.buffer);
  const Variable next((packed.totals + packed.span.begin / block).load());
  const Value end = (packed.totals + (packed.span.end + (block - 1)) / block).load();

  const auto append = [&](Scope scope, Value position) {
    const int width = frame.schedule.width;
    const Value bits = convert((packed.bits + (position >> 3)).as(word_of(width)).load(), int64);
    const Value x = splat(scope.get(effect.value), width);
    const auto one_by_one = [&] {
      const Pointer lanes = spill(x);
      const Variable left(bits), place(next.get());
      builder.repeat_while([&] { return left.get() != 0; },
                           [&] {
                             const Value lane = count_bits((left.get() & -left.get()) - 1);
                             (out + place.get()).store((lanes + lane).load());
                             place.set(place.get() + 1);
                             left.set(left.get() & (left.get() - 1));
                           });
    };

    const auto selected = [&] { store_selected(out + next.get(), x, bits); };
    const auto together = [&] {
      // Eight lanes are too often all set by chance, for the branch to be foreseen.
      if (width == 8) return selected();
      builder.branch(
          bits == (std::int64_t{1} << width) - 1, [&] { (out + next.get()).store(x); }, selected);
    };

    // A whole vector may be stored only while its spare lanes fall in this task's own output.
    builder.branch(next.get() + width <= end, together, one_by_one, Likely::yes);
    next.set(next.get() + count_bits(bits));
  };
  sweep(frame, packed.span, [&](Scope& scope, Value position) {
    const Value word = (packed.bits.as(uint64) + (position >> 6)).load();
    builder.when(word != 0, [&] { append(scope, position); }, Likely::yes);
  });
}

}  // namespace weft::codegen
