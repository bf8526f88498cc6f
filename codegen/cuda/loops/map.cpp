#include "codegen/cuda/loops/map.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "codegen/cuda/loops/points.hpp"
#include "codegen/cuda/loops/strided_loop.hpp"

namespace weft::codegen::cuda {
namespace {

using fmt::format;
using ir::Code;
using ir::ValueId;

constexpr int vector_bytes = 16;
constexpr int tile_side = warp_threads, tile_steps = tile_side * tile_side / block_threads;
constexpr std::size_t most_tiles = 4;

/// A thread or a team for each point; or for each row, if reductions are shared along it.
struct Teams {
  explicit Teams(const Pass& pass) : axes(pass.axes) {
    const int last = pass.kernel.grid - 1;
    std::vector<ValueId> reductions = pass.all(Code::reduce);
    const auto is_outer = [&](ValueId id) { return ir::deepest(pass.kernel[id].axes) < last; };
    if (std::ranges::any_of(reductions, is_outer)) {
      row = last;
      axes = pass.axes_without(last);
    }
    // Within a loop that the team has shared out, each thread is on its own.
    ir::AxisSet divided = row == ir::none ? 0 : ir::only(row);
    for (const ValueId id : reductions) {
      if (pass.kernel[id].order.lanes > 1) divided |= ir::only(pass.kernel[id].slot);
    }
    std::erase_if(reductions, [&](ValueId id) {
      return pass.kernel[id].order.lanes == 1 || (pass.kernel[id].axes & divided) != 0;
    });
    if (std::ranges::any_of(reductions, [&](ValueId id) { return wants_team(pass.kernel, id); })) {
      team = Team(pass.kernel, reductions, row);
    }
  }

  std::vector<int> axes;
  int row = ir::none;
  Team team;
};

void write_teams(const Pass& pass, Source& source) {
  const Teams teams(pass);
  Scope scope(pass, source);
  scope.team = teams.team;
  const std::string task = source.let("i64", "task", "{}", scope.team.task());
  if (scope.team.most() > 1) {
    scope.enter_or_idle(teams.axes, task);
  } else {
    source.line("if ({} >= {}) return;", task, scope.points(teams.axes));
    scope.enter(teams.axes, task);
  }
  if (teams.row == ir::none) return scope.store();
  load_row(scope, teams.row);
  scope.hoist(pass.roots);
  source.when(std::exchange(scope.live, ""), [&] { store_row(scope, teams.row); });
}

/// Whether an array is read at several offsets along the last axis, as by a stencil.
bool reads_shifted(const Pass& pass, const ir::Strides& strides) {
  std::vector<int> reads(pass.kernel.buffers.size());
  return std::ranges::any_of(pass.all(Code::load), [&](ValueId id) {
    const ir::Value& load = pass.kernel[id];
    return strides[load.operands[0]].is(1) && ++reads[load.slot] > 1;
  });
}

/// How many neighbouring points a thread takes, so that its widest contiguous access fills a
/// vector. It is 1 where few vectors would be aligned, unless elements are too small to go singly.
int run_width(const Pass& pass) {
  const ir::Kernel& kernel = pass.kernel;
  if (pass.axes.empty() || points_per_thread(pass) == 1) return 1;
  const ir::Axis& last = kernel.axes[pass.axes.back()];
  const ir::Strides strides = ir::strides_along(kernel, pass.axes.back());
  int widest = 1;
  for (const ir::Effect& effect : kernel.effects) {
    if (!strides[effect.index].is(1)) return 1;
    widest = std::max(widest, itemsize(kernel.buffers[effect.buffer]));
  }
  for (const ValueId id : pass.all(Code::load)) {
    if (strides[kernel[id].operands[0]].is(1))
      widest = std::max(widest, itemsize(kernel[id].dtype));
  }
  const int width = std::min(vector_bytes / widest, pass.is_light() ? vector_bytes : 4);
  const bool has_whole_runs =
      pass.axes.size() == 1 || (last.extent.bound() && last.extent.value % width == 0);
  const bool is_aligned = has_whole_runs && !reads_shifted(pass, strides);
  return is_aligned || (widest < 4 && last.typical() >= 8) ? width : 1;
}

void write_runs(const Pass& pass, Source& source, int width) {
  const int axis = pass.axes.back();
  const std::vector<int> outer = pass.axes_without(axis);
  Scope scope(pass, source);
  source.line("const u64 runs = ({} + {}) / {}, task = thread_number(a);", scope.extent(axis),
              width - 1, width);
  source.line("if (task >= runs * {}) return;", scope.points(outer));
  if (!outer.empty()) scope.enter(outer, source.let("i64", "row", "task / runs"));
  scope.hoist(pass.roots);
  Run run(
      scope, axis, {width},
      source.let("i64", "first", "{} * {}", outer.empty() ? "task" : "(task - row * runs)", width));
  run.load(pass.roots);
  run.store();
}

void write_points(const Pass& pass, Source& source) {
  Scope scope(pass, source);
  scope.hoist(pass.roots);
  Points::in_order(scope, pass.axes).store();
}

/// Loads that are contiguous along another axis than the stores are. A block takes a square of the
/// two axes, and turns these loads round in shared memory.
struct Transposition {
  int read_axis, write_axis;
  std::vector<int> outer;
  std::vector<ValueId> loads;
};

std::optional<Transposition> transposition_of(const Pass& pass) {
  const ir::Kernel& kernel = pass.kernel;
  const auto is_long = [&](int axis) { return kernel.axes[axis].typical() >= tile_side; };
  if (pass.axes.size() < 2 || !is_long(pass.axes.back()) || !pass.all(Code::reduce).empty()) {
    return {};
  }
  const int write_axis = pass.axes.back();
  const ir::Strides across = ir::strides_along(kernel, write_axis);
  for (const int axis : pass.axes_without(write_axis)) {
    const ir::Strides along = ir::strides_along(kernel, axis);
    std::vector<ValueId> loads = pass.all(Code::load);
    std::erase_if(loads, [&](ValueId id) {
      const ValueId index = kernel[id].operands[0];
      const bool is_far = across[index].linear() && !across[index].step;
      return !is_far || !(along[index].is(1) || along[index].is(-1));
    });
    if (loads.empty() || !is_long(axis)) continue;
    loads.resize(std::min(loads.size(), most_tiles));
    std::vector<int> outer = pass.axes_without(write_axis);
    std::erase(outer, axis);
    return Transposition{axis, write_axis, outer, loads};
  }
  return {};
}

void write_tiles(const Pass& pass, Source& source, const Transposition& turn) {
  Scope scope(pass, source);
  const std::string height = scope.extent(turn.read_axis), width = scope.extent(turn.write_axis);
  source.line("const u32 down = ({0} + {2}) / {3}, across = ({1} + {2}) / {3};", height, width,
              tile_side - 1, tile_side);
  source.line(
      "const i64 top = i64(blockIdx.x / across % down) * {0}, "
      "left = i64(blockIdx.x % across) * {0};",
      tile_side);
  scope.enter(turn.outer, "(blockIdx.x / across / down)");
  scope.hoist(pass.roots);
  // The spare column puts each row on other banks.
  for (const ValueId id : turn.loads) {
    source.line("__shared__ {} tile{}[{}];", type_of(pass.kernel[id].dtype), id,
                tile_side * (tile_side + 1));
  }
  const auto sweep = [&](bool reading, const std::function<void(Scope&)>& body) {
    source.repeat(format("{}", tile_steps), tile_steps, [&](const std::string& k) {
      source.line("const i32 {} = warp_lane(), {} = warp_number() * {} + {};", reading ? 'y' : 'x',
                  reading ? 'x' : 'y', tile_steps, k);
      source.when(format("top + y < {} && left + x < {}", height, width), [&] {
        Scope point = scope.at(turn.read_axis, "top + y").at(turn.write_axis, "left + x");
        body(point);
      });
    });
  };
  const auto cell = [](ValueId id) { return format("tile{}[y * {} + x]", id, tile_side + 1); };
  sweep(true, [&](Scope& point) {
    for (const ValueId id : turn.loads) source.line("{} = {};", cell(id), point.get(id));
  });
  source.line("__syncthreads();");
  sweep(false, [&](Scope& point) {
    for (const ValueId id : turn.loads) point.define(id, cell(id));
    point.store();
  });
}

}  // namespace

void write_map(const Pass& pass, Source& source) {
  source.entry(pass.name, [&] {
    if (const auto turn = transposition_of(pass)) return write_tiles(pass, source, *turn);
    if (const int width = run_width(pass); width > 1) return write_runs(pass, source, width);
    if (points_per_thread(pass) > 1) return write_points(pass, source);
    write_teams(pass, source);
  });
}

void launch_map(const Pass& pass, Launches& launches) {
  const auto pieces = [&](int axis, int length) {
    return ir::divide_up(launches.extent(axis), length);
  };
  if (const auto turn = transposition_of(pass)) {
    const std::int64_t tiles =
        pieces(turn->read_axis, tile_side) * pieces(turn->write_axis, tile_side);
    launches.add(pass.name, launches.points(turn->outer) * tiles * block_threads);
  } else if (const int width = run_width(pass); width > 1) {
    const int axis = pass.axes.back();
    launches.add(pass.name, launches.points(pass.axes_without(axis)) * pieces(axis, width));
  } else if (points_per_thread(pass) > 1) {
    launches.add(pass.name, threads_in_order(pass, launches.points(pass.axes)));
  } else {
    const Teams teams(pass);
    teams.team.launch(launches, pass.name, launches.points(teams.axes));
  }
}

}  // namespace weft::codegen::cuda
