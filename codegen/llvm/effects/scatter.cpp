#include "codegen/llvm/effects/scatter.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "codegen/llvm/effects/compress.hpp"
#include "codegen/llvm/loops/access.hpp"
#include "codegen/llvm/loops/nest.hpp"
#include "codegen/llvm/loops/prefetch.hpp"

namespace weft::codegen {
namespace {

Pointer target_of(const Frame& frame) { return frame.buffer(frame.kernel.effects[0].buffer); }

Pointer chunk_copy(const Frame& frame, Value chunk) {
  const Value padded = (frame.size(frame.kernel.target_size) + 63) & -64;
  return frame.shared.as(target_of(frame).dtype) + chunk * padded;
}

/// Where the lanes of a whole vector lie, if it is loaded as it is. They are cheaper to load again
/// than to take out of a register.
std::optional<Pointer> in_memory(Scope& scope, ir::ValueId id) {
  const ir::Value& value = scope.kernel()[id];
  if (value.code != ir::Code::load || value.guard != ir::none || scope.lanes().count ||
      !scope.stride(value.operands[0]).is(1)) {
    return {};
  }
  return scope.frame().buffer(value.slot) + scope.first(value.operands[0]);
}

/// Unsigned if they are narrow, since those take no instruction to widen.
Value offsets_of(Scope& scope, const ir::Effect& effect) {
  const Value index = scope.get_index(effect.index, scope.index_dtype(effect.index));
  return index.type.dtype == int32 ? convert(index, uint32) : index;
}

/// Whether there are several effects, and each updates the element after that of the one before.
bool updates_short_rows(const ir::Kernel& kernel) {
  const auto apart = [&](const ir::Effect& first, const ir::Effect& second) {
    const ir::Value &a = kernel[first.index], &b = kernel[second.index];
    return a.code != ir::Code::affine || b.code != ir::Code::affine || a.operands != b.operands ||
           !std::equal(a.sizes.begin(), a.sizes.end() - 1, b.sizes.begin()) ||
           !a.sizes.back().bound() || !b.sizes.back().is(a.sizes.back().value + 1);
  };
  return kernel.effects.size() > 1 &&
         std::ranges::adjacent_find(kernel.effects, apart) == kernel.effects.end();
}

class Scatter {
 public:
  Scatter(Frame& frame, Pointer target)
      : frame_(frame),
        builder_(frame.builder),
        combine_(frame.kernel.effects[0].combine),
        sharing_(frame.schedule.sharing),
        target_(target) {}

  void run() {
    const Value size = frame_.size(frame_.kernel.target_size);
    Nest nest{frame_.kernel.roots(), [this](Scope& scope) { apply(scope); }};
    if (sharing_ == Sharing::owned || sharing_ == Sharing::owned_rows) {
      owned_size_ = (size + frame_.parts - 1) / frame_.parts;
      owned_begin_ = frame_.part * owned_size_;
    }
    if (sharing_ == Sharing::owned_rows) {
      nest.custom = {frame_.kernel.grid - 2,
                     [this](Scope& scope, const auto& inner) { pick_rows(scope, inner); }};
    }
    if (frame_.schedule.queues) {
      const auto is_narrow = [&](const ir::Effect& x) { return frame_.kernel[x.index].narrow; };
      const bool narrow = std::ranges::all_of(frame_.kernel.effects, is_narrow);
      queue_ = {frame_.take_scratch(1, narrow ? uint32 : int64),
                frame_.take_scratch(1, target_.dtype), Variable(builder_.index(0))};
    }
    emit_nest(frame_, nest);
    if (queue_) drain();
  }

 private:
  /// Updates that are waiting, in order. Skipping lanes this way takes no branch for each.
  struct Queue {
    Pointer indices, values;
    Variable length;
  };

  Value owns(Value index) const {
    const DType bits = unsigned_like(index.type.dtype);
    // A narrow index need not mean a narrow target, so the range is cut to fit.
    const Value most =
        builder_.index(bits == uint32 ? std::int64_t{1} << 31 : std::int64_t{1} << 62);
    const Value begin = min(owned_begin_, most),
                size = min(owned_begin_ + owned_size_, most) - begin;
    return convert(index, bits) - convert(begin, bits) < convert(size, bits);
  }

  void update(Pointer place, Value value) const {
    if (combine_ == ir::Combine::assign) return place.store(value);
    // Zen 4 takes a load of an integer to be of the last store that names the same registers, even
    // if one has since been filled from a vector's lane. Each wrong guess costs several updates.
    if (detail::is_integer(place.dtype)) place = place.in_register();
    place.store(join(frame_, combine_, place.load(value.type.lanes), value));
  }

  void apply(Scope& scope) const {
    const std::vector<ir::Effect>& effects = frame_.kernel.effects;
    if (queue_) {
      for (const ir::Effect& effect : effects) apply_live_lanes(scope, effect);
      builder_.when(queue_->length.get() >= updates_queued, [&] { drain(); }, Likely::no);
    } else if (updates_short_rows(frame_.kernel) && scope.stride(effects[0].index).varying() &&
               !scope.lanes().count && scope.lanes().width <= 16) {
      apply_short_rows(scope);
    } else {
      for (const ir::Effect& effect : effects) apply_all_lanes(scope, effect);
    }
  }

  void apply_all_lanes(Scope& scope, const ir::Effect& effect) const {
    if (scope.stride(effect.index).is(1)) return apply_contiguous(scope, effect);
    // Lanes may name one element, so they go one after the other.
    const Value offsets = offsets_of(scope, effect), values = scope.get(effect.value);
    const int width = offsets.type.lanes;
    apply_unless_few(scope, offsets, std::array{values}, [&] {
      if (const std::optional<Pointer> given = in_memory(scope, effect.value);
          given && width > 1 && width <= 16) {
        for (int lane = 0; lane < width; ++lane)
          update(target_ + extract(offsets, lane), (*given + lane).load());
        return;
      }
      for_each_lane(scope, std::array{offsets, values},
                    [&](std::span<const Value> lane) { update(target_ + lane[0], lane[1]); });
    });
  }

  // Each lane has a row, which takes fewer loads and stores than its elements do.
  void apply_short_rows(Scope& scope) const {
    const Value offsets = offsets_of(scope, frame_.kernel.effects[0]);
    const int width = offsets.type.lanes;
    std::vector<Value> fields;
    for (const ir::Effect& effect : frame_.kernel.effects) {
      fields.push_back(splat(scope.get(effect.value), width));
    }
    const int length = static_cast<int>(fields.size());
    apply_unless_few(scope, offsets, fields, [&] {
      const Pointer rows = builder_.stack(target_.dtype, width * length);
      for (int k = 0; const Value part : interleaved(fields))
        (rows + part.type.lanes * k++).store(part);
      for (int lane = 0; lane < width; ++lane) {
        const Pointer row = target_ + extract(offsets, lane);
        for (int k = 0, count = 0; k < length; k += count) {
          count = static_cast<int>(std::bit_floor(static_cast<unsigned>(length - k)));
          update(row + k, (rows + (lane * length + k)).load(count));
        }
      }
    });
  }

  /// Emits `one_by_one`, and a short cut for lanes that name few rows, whose elements are `fields`.
  void apply_unless_few(const Scope& scope, Value offsets, std::span<const Value> fields,
                        const std::function<void()>& one_by_one) const {
    const int width = offsets.type.lanes;
    const bool adds_up = combine_ != ir::Combine::assign && itemsize(target_.dtype) >= 4;
    if (!adds_up || width < 8 || scope.lanes().count) return one_by_one();
    const auto like = [&](int lane) { return offsets == splat(extract(offsets, lane), width); };
    builder_.branch(any(~(like(0) | like(width - 1))), one_by_one, [&] {
      for (int k = 0; k < std::ssize(fields); ++k) {
        apply_to_two(target_ + k, offsets, splat(fields[k], width), like(0));
      }
    });
  }

  // A total takes longer to come back from memory than to be added to. So where the lanes name at
  // most two elements, as sorted indices do, both stay in a register. The order does not change.
  void apply_to_two(Pointer base, Value offsets, Value values, Value to_first) const {
    const int width = values.type.lanes;
    const Pointer first = base + extract(offsets, 0), last = base + extract(offsets, width - 1);
    const Value nothing = identity(frame_, combine_, target_.dtype);
    const Value a = select(to_first, values, nothing), b = select(to_first, nothing, values);
    Value totals = insert(splat(first.load(), 2), 1, last.load());
    for (int lane = 0; lane < width; ++lane) {
      totals = join(frame_, combine_, totals, shuffle(a, b, std::array{lane, width + lane}));
    }
    last.store(extract(totals, 1));  // before the first, which it may be
    first.store(extract(totals, 0));
  }

  void apply_contiguous(Scope& scope, const ir::Effect& effect) const {
    const Pointer place = target_ + scope.first(effect.index);
    const Value value = splat(scope.get(effect.value), scope.lanes().width);
    store_lanes(scope, place,
                combine_ == ir::Combine::assign
                    ? value
                    : join(frame_, combine_, load_lanes(scope, place), value));
  }

  void apply_live_lanes(Scope& scope, const ir::Effect& effect) const {
    const int width = scope.lanes().width;
    const Value index = scope.get_index(effect.index, scope.index_dtype(effect.index));
    Value live = scope.live(effect.guard);
    if (sharing_ == Sharing::owned) live = live ? live & owns(index) : owns(index);
    const Value bits = convert(width > 1 ? to_bits(splat(live, width)) : live, int64);
    const Value length = queue_->length.get();
    Scope inner = scope;
    const auto enqueue = [&] {
      store_selected(queue_->indices + length, splat(convert(index, queue_->indices.dtype), width),
                     bits);
      store_selected(queue_->values + length, splat(inner.get(effect.value), width), bits);
      queue_->length.set(length + count_bits(bits));
    };
    builder_.when(bits != 0, [&] {
      inner.get(effect.value);
      if (inner.lanes().count) return enqueue();
      // Sorted indices give whole vectors, which need not wait once nothing is ahead of them.
      const Value hindrance = (bits ^ ((std::int64_t{1} << width) - 1)) | length;
      builder_.branch(hindrance == 0, [&] { apply_all_lanes(inner, effect); }, enqueue);
    });
  }

  // Past the end it prefetches whatever the scratch holds, which does no harm.
  void drain() const {
    builder_.loop(0, queue_->length.get(), [&](Value k) {
      (target_ + (queue_->indices + (k + updates_ahead)).load()).prefetch();
      update(target_ + (queue_->indices + k).load(), (queue_->values + k).load());
    });
    queue_->length.set(builder_.index(0));
  }

  // Lists this thread's rows without a branch, so that it knows which to prefetch.
  void pick_rows(Scope& scope, const std::function<void(Scope)>& apply_row) const {
    const ir::Kernel& kernel = frame_.kernel;
    const int axis = kernel.grid - 2;
    const Pointer picked = frame_.take_scratch(1, int64);
    const IndirectRows rows(frame_, axis, kernel.roots());
    builder_.loop(0, frame_.extent(axis), rows_picked, [&](Value begin) {
      const Variable count(builder_.index(0));
      builder_.loop(begin, min(begin + rows_picked, frame_.extent(axis)), [&](Value row) {
        Scope start = scope.at(axis, row).at(axis + 1, builder_.index(0));
        (picked + count.get()).store(row);
        count.set(count.get() + convert(owns(start.get(kernel.effects[0].index)), int64));
      });
      builder_.loop(0, count.get(), [&](Value k) {
        rows.prefetch(
            [&] { return scope.at(axis, (picked + min(k + rows_ahead, count.get() - 1)).load()); });
        apply_row(scope.at(axis, (picked + k).load()));
      });
    });
  }

  Frame& frame_;
  Builder& builder_;
  ir::Combine combine_;
  Sharing sharing_;
  Pointer target_;
  std::optional<Queue> queue_;
  Value owned_begin_, owned_size_;
};

/// Visits each element of each chunk's copy.
void each_in_copies(const Frame& frame, const std::function<void(Value element, Value x)>& body) {
  const Value chunk = frame.size(frame.kernel.chunk);
  frame.builder.loop(0, (frame.extent(0) + chunk - 1) / chunk, [&](Value number) {
    const Pointer copy = chunk_copy(frame, number);
    frame.builder.loop(0, frame.size(frame.kernel.target_size),
                       [&](Value k) { body(k, (copy + k).load()); });
  });
}

// In the first phase each chunk goes to its copy, and the second joins those to the target. But a
// chunk's sum may have overflowed where the whole does not, and then all is done again in order.
void emit_in_chunks(Frame& frame) {
  Builder& builder = frame.builder;
  const ir::Combine combine = frame.kernel.effects[0].combine;
  const Pointer target = target_of(frame);
  const Pointer copy = chunk_copy(frame, frame.span(0).begin / frame.size(frame.kernel.chunk));
  const Value is_first = frame.phase == static_cast<std::int64_t>(Phase::partial);
  const Variable scatters(is_first);
  const auto clear = [&] {
    const Value nothing = splat(identity(frame, combine, target.dtype), 8);
    builder.loop(0, frame.size(frame.kernel.target_size), 8,
                 [&](Value k) { (copy + k).store(nothing); });
  };
  builder.branch(is_first, clear, [&] {
    if (!ir::rounds(combine, target.dtype)) return;
    each_in_copies(frame, [&](Value, Value x) { scatters.set(scatters.get() | ~(x * 0 == 0)); });
  });
  builder.branch(
      scatters.get(), [&] { Scatter(frame, select(is_first, copy, target)).run(); },
      [&] {
        each_in_copies(frame, [&](Value k, Value x) {
          (target + k).store(join(frame, combine, (target + k).load(), x));
        });
      });
}

}  // namespace

void emit_scatter(Frame& frame) {
  if (frame.kernel.chunked) return emit_in_chunks(frame);
  Scatter(frame, target_of(frame)).run();
}

}  // namespace weft::codegen
