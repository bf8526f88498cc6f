// A block scans a tile: some steps of some lines. It loads and stores them in the order of memory,
// and turns them round in shared memory so that each thread has neighbouring steps. A line of
// several tiles takes its carries by looking back. The device library's `scan_tile` has the order.
#include "codegen/cuda/loops/scan.hpp"

#include <algorithm>
#include <bit>

#include "codegen/cuda/loops/points.hpp"
#include "codegen/cuda/source/elementwise.hpp"

namespace weft::codegen::cuda {
namespace {

using fmt::format;
using ir::ValueId;

/// As the device library has them.
constexpr int thread_points = 16, tile_points = thread_points * block_threads;
constexpr std::int64_t notice_bytes = 16;

std::int64_t round_to_power(std::int64_t count) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(count)));
}

/// Whether neighbours in memory belong to different lines.
bool in_columns(const Pass& pass) { return pass.axes.back() != pass.kernel.scan_axis(); }

/// How many steps of a line a tile has. Where that splits the line it decides the rounding, so it
/// follows from the scan's own shape, and not from the lines that this kernel reads.
std::int64_t steps_in_tile(const ir::Value& scan, const Launches& launches) {
  const std::int64_t length = launches.extent(scan.slot);
  // A warp's worth of columns, or four rows, since long ones may be interleaved.
  std::int64_t lines = scan.order.lanes == 1 ? warp_threads : length > tile_points ? 4 : 1;
  if (scan.order.tiled) {
    const std::int64_t all = ir::divide_up(ir::Order::scan_tile, launches.size(scan.sizes[0]));
    lines = std::min<std::int64_t>(round_to_power(all), warp_threads);
  }
  return std::min(tile_points / lines, round_to_power(length));
}

/// Parameters: the tiles in a line, the groups of lines, and the logarithm of a tile's steps.
Points open_tile(const Pass& pass, Source& source) {
  const int axis = pass.kernel.scan_axis();
  const std::vector<int> lines = pass.axes_without(axis);
  const bool columns = in_columns(pass);
  Scope scope(pass, source);
  source.line("const Tile<{}, {}> tile({}, a.launch[0], a.launch[1], a.launch[2]);", thread_points,
              columns, region(tiles_region(pass.kernel, pass.all(ir::Code::scan)[0]), "u32"));
  source.line("const i32 last_line = tile.last_line({}), last_step = tile.last_step({});",
              scope.points(lines), scope.extent(axis));
  const auto enter_line = [lines](Scope& point, const std::string& k) {
    point.enter(lines, format("(tile.first_line + least(tile.line({}), last_line))", k));
  };
  if (columns) enter_line(scope, "0");
  scope.hoist(pass.roots);
  return {scope, thread_points, "last_line + 1 < tile.lines() || last_step + 1 < tile.steps()",
          [=](Scope& point, const std::string& k) {
            if (!columns) enter_line(point, k);
            point = point.at(axis, format("tile.first_step + least(tile.step({}), last_step)", k));
            point.live = format("tile.line({0}) <= last_line && tile.step({0}) <= last_step", k);
          }};
}

// What lies past the end of a line is scanned too, since nothing that counts comes after it.
void run_scan(const Pass& pass, Source& source, Points& points, ValueId id) {
  const ir::Value& scan = pass.kernel[id];
  const std::string items = format("scan{}", id);
  source.line("{} {}[{}];", type_of(scan.dtype), items, thread_points);
  points.each([&](Scope& point, const std::string& k) {
    source.line("{}[{}] = {};", items, k, point.get(scan.operands[0]));
  });
  const DType wide = ir::wide_dtype(scan.combine, scan.dtype);
  source.line("scan_tile<{}>({}, tile, {} + 1, {});", join_of(scan.combine, scan.dtype, true),
              items, region(tiles_region(pass.kernel, id), "Notice"),
              identity_of(scan.combine, wide));
  points.keep(id, items);
}

}  // namespace

std::string stored_scan(const Scope& scope, ValueId id) {
  const ir::Kernel& kernel = scope.kernel();
  return format("{}[{}]", region(results_region(kernel, id), type_of(kernel[id].dtype)),
                scope.point(in_memory_order(kernel, kernel[id].axes)));
}

void write_scan(const Pass& pass, Source& source) {
  source.entry(pass.name, [&] {
    Points points = open_tile(pass, source);
    for (const ValueId id : pass.all(ir::Code::scan)) run_scan(pass, source, points, id);
    if (pass.folds.empty()) return points.store();
    points.each([&](Scope& point, const std::string&) {
      for (const ValueId id : pass.folds) {
        source.line("if ({}) {} = {};", point.live, stored_scan(point, id), point.get(id));
      }
    });
  });
}

void launch_scan(const Pass& pass, Launches& launches) {
  const ir::Kernel& kernel = pass.kernel;
  const std::vector<ValueId> scans = pass.all(ir::Code::scan);
  const std::int64_t length = launches.extent(kernel.scan_axis());
  const std::int64_t lines = launches.points(pass.axes_without(kernel.scan_axis()));
  // In columns a thread stays on one line.
  const std::int64_t steps = std::max<std::int64_t>(steps_in_tile(kernel[scans[0]], launches),
                                                    in_columns(pass) ? thread_points : 1);
  const std::int64_t group = tile_points / steps;
  const std::int64_t tiles = ir::divide_up(length, steps), groups = ir::divide_up(lines, group);
  for (const ValueId id : pass.folds) {
    launches.reserve(results_region(kernel, id), lines * length * itemsize(kernel[id].dtype));
  }
  // The place of one more notice, at the start, counts the tickets.
  for (const ValueId id : scans) {
    launches.reserve_zeroed(tiles_region(kernel, id),
                            tiles > 1 ? notice_bytes * (1 + groups * group * tiles) : 0);
  }
  launches.add(pass.name, groups * tiles * block_threads,
               {tiles, groups, std::countr_zero(static_cast<std::uint64_t>(steps))});
}

}  // namespace weft::codegen::cuda
