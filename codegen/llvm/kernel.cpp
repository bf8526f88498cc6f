#include "codegen/llvm/kernel.hpp"

#include "codegen/llvm/effects/scatter.hpp"
#include "codegen/llvm/effects/selection.hpp"
#include "codegen/llvm/loops/access.hpp"
#include "codegen/llvm/loops/nest.hpp"
#include "codegen/llvm/loops/reduce.hpp"
#include "codegen/llvm/loops/scan.hpp"
#include "codegen/llvm/loops/steps.hpp"

namespace weft::codegen {
namespace {

void in_phase(const Frame& frame, Phase phase, const Builder::Body& body) {
  frame.builder.when(frame.phase == static_cast<std::int64_t>(phase), body);
}

void emit_chunk_totals(Frame& frame) {
  const auto reduce = [&](Scope& scope, const Columns& columns) {
    for (const Siblings& siblings : frame.schedule.reductions) {
      if (frame.kernel[siblings.members[0]].split) reduce_chunk(scope, siblings, columns);
    }
  };
  Nest nest;
  for (const ir::Value& value : frame.kernel.values) {
    if (value.split) nest.targets.push_back(value.operands[0]);
  }
  nest.body = [&](Scope& scope) { reduce(scope, Columns::in_registers(scope, ~ir::AxisSet{0})); };
  nest.tile = [&](Scope& scope) { reduce(scope, Columns::of_tile(frame)); };
  emit_nest(frame, nest);
}

void emit_tiled_scan(Frame& frame) {
  const ScanTiles tiles(frame);
  in_phase(frame, Phase::partial, [&] {
    Nest nest{{tiles.scans().begin(), tiles.scans().end()}, [&](Scope& scope) {
                for (const ir::ValueId id : tiles.scans()) scope.get(id);
              }};
    nest.before_scan = [&](Scope& scope, const Columns& x) { tiles.start(scope, x); };
    nest.after_scan = [&](const Scope& scope, const Columns& x) { tiles.keep_totals(scope, x); };
    emit_nest(frame, nest);
  });
  in_phase(frame, Phase::carry, [&] { tiles.pass_carries(); });
  in_phase(frame, Phase::main, [&] {
    Nest nest{frame.kernel.roots(), emit_stores};
    nest.before_scan = [&](Scope& scope, const Columns& x) { tiles.resume(scope, x); };
    emit_nest(frame, nest);
  });
}

void emit_storing_kernel(Frame& frame) {
  const auto store = [&] { emit_nest(frame, {frame.kernel.roots(), emit_stores}); };
  if (frame.schedule.tiled) {
    emit_tiled_scan(frame);
  } else if (frame.schedule.split) {
    in_phase(frame, Phase::partial, [&] { emit_chunk_totals(frame); });
    in_phase(frame, Phase::main, store);
  } else {
    store();
  }
  if (!frame.schedule.may_stream) return;
  frame.builder.when(frame.cache_mask == 0, [&] { frame.builder.fence_streams(); });
}

void emit_effects(Frame& frame) {
  if (frame.kernel.is_loop()) return emit_steps(frame);
  switch (frame.kernel.action()) {
    case ir::Action::carry:
    case ir::Action::record:
    case ir::Action::store: return emit_storing_kernel(frame);
    case ir::Action::compact: return emit_compact(frame);
    case ir::Action::pack:
      in_phase(frame, Phase::partial, [&] { emit_pack(frame); });
      return in_phase(frame, Phase::main, [&] { emit_pack_totals(frame); });
    case ir::Action::scatter: return emit_scatter(frame);
  }
}

}  // namespace

void emit_kernel(Builder& builder, const ir::Kernel& kernel, Inputs inputs) {
  Frame frame(builder, kernel, std::move(inputs));
  Scope outermost(frame);
  Value has_points = builder.constant({bool_}, 1);
  for (int axis = 0; axis < std::ssize(kernel.axes); ++axis) {
    if (kernel.axes[axis].limit == ir::none) continue;
    frame.limit(axis, outermost.get(kernel.axes[axis].limit));
    if (axis < kernel.grid) has_points = has_points & (frame.extent(axis) > 0);
  }
  builder.when(has_points, [&] { emit_effects(frame); });
}

void emit_kernel(Builder& builder, const ir::Kernel& kernel) {
  emit_kernel(builder, kernel, inputs_in_task(builder, kernel));
}

}  // namespace weft::codegen
