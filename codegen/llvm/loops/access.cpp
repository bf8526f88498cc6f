#include "codegen/llvm/loops/access.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "codegen/llvm/loops/prefetch.hpp"

namespace weft::codegen {
namespace {

/// Up to this stride, it is quicker to move the whole span and shuffle than to move each lane.
constexpr std::int64_t most_shuffled = 4;

Value assemble(DType dtype, int width, Builder& builder, const std::function<Value(int)>& lane) {
  Value result = splat(builder.from_raw_bits(dtype, 0), width);
  for (int k = 0; k < width; ++k) result = insert(result, k, lane(k));
  return result;
}

/// The same as `gather`, in less code and more time.
Value gather_in_loop(Pointer base, Value index) {
  const Pointer indices = spill(index), result = base.builder->stack(base.dtype, index.type.lanes);
  base.builder->loop(0, index.type.lanes, [&](Value lane) {
    (result + lane).store((base + (indices + lane).load()).load());
  });
  return result.load(index.type.lanes);
}

/// `from`, or where the uniform guard is false, `count` elements that may be read in its place.
Pointer guarded(Scope& scope, const ir::Value& load, Pointer from, int count) {
  if (load.guard == ir::none) return from;
  const std::vector<std::uint8_t> zeros(static_cast<std::size_t>(count * itemsize(load.dtype)));
  return select(any(scope.get(load.guard)), from, scope.builder().table(zeros).as(load.dtype));
}

Value load_linear(Scope& scope, const ir::Value& load) {
  const ir::ValueId index = load.operands[0];
  const Pointer buffer = scope.frame().buffer(load.slot), first = buffer + scope.first(index);
  const int width = scope.lanes().width;
  const auto step =
      static_cast<int>(std::clamp<std::int64_t>(scope.stride(index).step.value_or(0), -8, 8));
  if (step == 1) return load_lanes(scope, guarded(scope, load, first, width));
  if (step == -1) return reverse(guarded(scope, load, first + (1 - width), width).load(width));
  if (step > 1 && step <= most_shuffled) {
    // The last vector is moved back to end on the last lane, since memory may end there.
    const int span = (width - 1) * step + 1;
    const Pointer from = guarded(scope, load, first, span);
    std::vector<Value> parts;
    for (int k = 0; k < static_cast<int>(std::bit_ceil(static_cast<unsigned>(step))); ++k) {
      parts.push_back((from + std::min(k * width, span - width)).load(width));
    }
    std::vector<int> picks;
    for (int lane = 0; lane < width; ++lane) {
      const int part = lane * step / width;
      picks.push_back(part * width + lane * step - std::min(part * width, span - width));
    }
    const Value all = concatenate(parts);
    return shuffle(all, all, picks);
  }
  Value stride = scope.step(index);
  if (load.guard != ir::none) stride = select(scope.get(load.guard), stride, 0);
  const Pointer from = guarded(scope, load, first, 1);
  return assemble(load.dtype, width, scope.builder(),
                  [&](int lane) { return (from + stride * lane).load(); });
}

/// One after another.
void store_vectors(const Scope& scope, Pointer to, std::span<const Value> values) {
  const int width = values[0].type.lanes, bytes = width * itemsize(to.dtype);
  const auto store_all = [&](bool streams) {
    for (int k = 0; k < std::ssize(values); ++k)
      streams ? (to + k * width).stream(values[k]) : (to + k * width).store(values[k]);
  };
  if (!scope.frame().schedule.may_stream || bytes < 16) return store_all(false);
  const int alignment = std::min(bytes, scope.builder().target().vector_bytes);
  scope.builder().branch((to.address() & (scope.frame().cache_mask | (alignment - 1))) == 0,
                         [&] { store_all(true); }, [&] { store_all(false); });
}

}  // namespace

Value gather(Pointer base, Value index) {
  if (index.type.lanes == 1) return (base + index).load();
  // A valid index is not negative, and an unsigned one takes no instruction to widen.
  const Value offsets = index.type.dtype == int32 ? convert(index, uint32) : index;
  return assemble(base.dtype, index.type.lanes, *base.builder,
                  [&](int lane) { return (base + extract(offsets, lane)).load(); });
}

Pointer spill(Value value) {
  const Pointer room = value.builder->stack(value.type.dtype, value.type.lanes);
  room.store(value);
  return room;
}

std::vector<Value> interleaved(std::vector<Value> fields) {
  const int count = static_cast<int>(fields.size()), width = fields[0].type.lanes;
  fields.resize(std::bit_ceil(fields.size()), fields[0]);
  const Value all = concatenate(fields);
  std::vector<Value> parts;
  for (int part = 0; part < count; ++part) {
    std::vector<int> picks;
    for (int k = part * width; k < (part + 1) * width; ++k)
      picks.push_back(k % count * width + k / count);
    parts.push_back(shuffle(all, all, picks));
  }
  return parts;
}

Value load_lanes(const Scope& scope, Pointer from) {
  const Lanes& lanes = scope.lanes();
  return lanes.count ? from.load_first(lanes.width, lanes.count) : from.load(lanes.width);
}

void store_lanes(const Scope& scope, Pointer to, Value value) {
  const Lanes& lanes = scope.lanes();
  if (!lanes.count) return store_vectors(scope, to, {&value, 1});
  scope.builder().branch(
      lanes.count == lanes.width, [&] { store_vectors(scope, to, {&value, 1}); },
      [&] { to.store_first(value, lanes.count); });
}

void for_each_lane(const Scope& scope, std::span<const Value> vectors,
                   const std::function<void(std::span<const Value>)>& body) {
  const Lanes& lanes = scope.lanes();
  std::vector<Value> scalars(vectors.begin(), vectors.end());
  if (!lanes.count && lanes.width <= 16) {
    for (int lane = 0; lane < lanes.width; ++lane) {
      for (std::size_t k = 0; k < vectors.size(); ++k) {
        if (vectors[k].type.lanes > 1) scalars[k] = extract(vectors[k], lane);
      }
      body(scalars);
    }
    return;
  }
  std::vector<Pointer> spilled;
  for (const Value vector : vectors) spilled.push_back(spill(splat(vector, lanes.width)));
  scope.builder().loop(0, lanes.count ? Term(lanes.count) : Term(lanes.width), [&](Value lane) {
    for (std::size_t k = 0; k < vectors.size(); ++k) scalars[k] = (spilled[k] + lane).load();
    body(scalars);
  });
}

Value emit_load(Scope& scope, const ir::Value& load) {
  const ir::ValueId index = load.operands[0];
  const ir::Stride stride = scope.stride(index);
  const Pointer buffer = scope.frame().buffer(load.slot);
  if (stride.uniform()) {
    if (load.guard == ir::none) return (buffer + scope.first(index)).load();
    const Value guard = scope.get(load.guard);
    return (buffer + select(guard.type.lanes > 1 ? any(scope.live(load.guard)) : guard,
                            scope.first(index), 0))
        .load();
  }
  const bool partial = static_cast<bool>(scope.lanes().count);
  const bool one_guard = load.guard == ir::none || scope.stride(load.guard).uniform();
  if (stride.linear() && one_guard && (!partial || stride.is(1))) return load_linear(scope, load);

  if (!partial) prefetch_gather(scope, load);
  // A lane that is not to be read reads element 0, which every buffer has.
  Value offsets = scope.get_index(index, scope.index_dtype(index));
  if (const Value live = scope.live(load.guard)) offsets = select(live, offsets, 0);
  const auto is_load = [](const ir::Value& value) { return value.code == ir::Code::load; };
  const bool bulky =
      std::ranges::count_if(scope.kernel().values, is_load) * offsets.type.lanes > 48;
  return partial && bulky ? gather_in_loop(buffer, offsets) : gather(buffer, offsets);
}

void store_one(Scope& scope, const ir::Effect& effect, Value value) {
  const Pointer buffer = scope.frame().buffer(effect.buffer);
  if (scope.stride(effect.index).varying()) {
    return for_each_lane(scope, std::array{scope.get(effect.index), value},
                         [&](std::span<const Value> lane) { (buffer + lane[0]).store(lane[1]); });
  }
  const Pointer first = buffer + scope.first(effect.index);
  if (scope.lanes().axis == ir::none) return first.store(value);
  if (scope.stride(effect.index).is(1)) return store_lanes(scope, first, value);
  const Value step = scope.step(effect.index);
  const Variable offset(scope.builder().index(0));
  for_each_lane(scope, std::array{value}, [&](std::span<const Value> lane) {
    (first + offset.get()).store(lane[0]);
    offset.set(offset.get() + step);
  });
}

void emit_stores(Scope& scope) {
  const std::vector<ir::Effect>& effects = scope.kernel().effects;
  // An output may be an input's memory, so nothing is stored until everything is loaded.
  std::vector<Value> values;
  for (const ir::Effect& effect : effects) {
    values.push_back(splat(scope.get(effect.value), scope.lanes().width));
  }
  store_values(scope, effects, values);
}

void store_values(Scope& scope, std::span<const ir::Effect> effects,
                  std::span<const Value> values) {
  for (auto first = effects.begin(); first != effects.end();) {
    const auto last = std::find_if(first, effects.end(),
                                   [&](const ir::Effect& x) { return x.buffer != first->buffer; });
    const auto fields = values.begin() + (first - effects.begin());
    if (last - first > 1 && scope.stride(first->index).is(last - first) && !scope.lanes().count) {
      store_vectors(scope, scope.frame().buffer(first->buffer) + scope.first(first->index),
                    interleaved({fields, fields + (last - first)}));
    } else {
      for (auto k = first; k != last; ++k) store_one(scope, *k, fields[k - first]);
    }
    first = last;
  }
}

}  // namespace weft::codegen
