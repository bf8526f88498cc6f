#include "codegen/llvm/effects/selection.hpp"

#include "codegen/llvm/effects/compress.hpp"
#include "codegen/llvm/loops/access.hpp"
#include "codegen/llvm/loops/vector_loop.hpp"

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

/// Where a block's selected elements go.
struct Output {
  void append(Value x, Value bits) const {
    Builder& builder = *to.builder;
    const int width = x.type.lanes;
    const Pointer next = to + count.get();
    const auto selected = [&] { store_selected(next, x, bits); };
    const auto together = [&] {
      // Eight lanes are too often all set by chance, for the branch to be foreseen.
      if (width == 8) return selected();
      builder.branch(bits == (std::int64_t{1} << width) - 1, [&] { next.store(x); }, selected);
    };
    builder.branch(
        count.get() + width <= room, together, [&] { store_one_by_one(next, x, bits); },
        Likely::yes);
    count.set(count.get() + count_bits(bits));
  }

  Pointer to;
  Value room;  ///< past this many elements lies another task's output
  Variable count;
};

/// Only whole cache lines bypass the cache.
void stream_copy(Pointer to, Pointer from, Value count) {
  Builder& builder = *to.builder;
  const int size = itemsize(to.dtype), line = 64 / size;
  const Value begin = min(convert(-to.address() / size, int64) & (line - 1), count);
  const Value end = begin + ((count - begin) & -line);
  const auto copy = [&](Value k) { (to + k).store((from + k).load()); };
  builder.loop(0, begin, copy);
  builder.loop(begin, end, line, [&](Value k) { (to + k).stream((from + k).load(line)); });
  builder.loop(end, count, copy);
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

// A large result is put together a block at a time in scratch, and streamed from there.
void emit_compact(Frame& frame) {
  Builder& builder = frame.builder;
  const ir::Effect& effect = frame.kernel.effects[0];
  const Packed packed(frame, effect.selection);
  const Pointer out = frame.buffer(effect.buffer), scratch = frame.take_scratch(1, out.dtype);
  const Value streams = frame.cache_mask == 0;
  const Value end = (packed.totals + (packed.span.end + (block - 1)) / block).load();
  builder.loop(packed.span.begin, packed.span.end, block, [&](Value begin) {
    const Value first = (packed.totals + begin / block).load();
    const Output output{select(streams, scratch, out + first), select(streams, block, end - first),
                        Variable(builder.index(0))};
    sweep(frame, {begin, min(begin + block, packed.span.end)}, [&](Scope& scope, Value position) {
      const auto take = [&] {
        const int width = frame.schedule.width;
        const Value bits = (packed.bits + (position >> 3)).as(word_of(width)).load();
        output.append(splat(Scope(scope).get(effect.value), width), convert(bits, int64));
      };
      builder.when((packed.bits.as(uint64) + (position >> 6)).load() != 0, take, Likely::yes);
    });
    builder.when(streams, [&] { stream_copy(out + first, scratch, output.count.get()); });
  });
  builder.when(streams, [&] { builder.fence_streams(); });
}

}  // namespace weft::codegen
