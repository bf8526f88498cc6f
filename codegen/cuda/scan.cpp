// A team of threads takes a line of the scan in steps, and each thread a run of each step. How a
// float scan rounds follows from the length of the runs, so that depends on its ir::Order alone.
//
// A tiled scan has a block for each step instead. Its carry comes from looking back at the earlier
// tiles, or from two launches that total the tiles and scan those totals.
#include "codegen/cuda/scan.hpp"

#include <algorithm>

#include "codegen/cuda/elementwise.hpp"
#include "codegen/cuda/run.hpp"

namespace weft::codegen::cuda {
namespace {

using fmt::format;
using ir::ValueId;

struct ScanTeam {
  int threads, width;       ///< `width` is the length of a thread's run
  std::string_view before;  ///< the library function that joins the team's runs
  std::string_view line;    ///< which of the block's lines a thread works on
  std::string_view member;  ///< its place in the team

  int lines_per_block() const { return block_threads / threads; }
  int step() const { return threads * width; }
};

ScanTeam team_for(const ir::Kernel& kernel, const ir::Value& scan) {
  if (scan.order.lanes == 1) {
    if (!scan.order.is_long) return {1, 1, "before_thread", "threadIdx.x", "0"};
    return {block_warps, 16, "before_in_column", "warp_lane()", "warp_number()"};
  }
  if (scan.order.tiled) return {block_threads, 16, "before_in_block", "0", "threadIdx.x"};
  if (scan.order.is_long && kernel.axes[scan.slot].typical() > 1024) {
    return {block_threads, 4, "before_in_block", "0", "threadIdx.x"};
  }
  return {warp_threads, 4, "before_in_warp", "warp_number()", "warp_lane()"};
}

struct Scan {
  Scan(const ir::Kernel& kernel, ValueId scan)
      : id(scan),
        combine(kernel[id].combine),
        dtype(kernel[id].dtype),
        wide(kernel[id].order.is_long ? ir::wide_dtype(combine, dtype) : dtype),
        join(join_of(combine, dtype, true)),
        tiles(tiles_region(kernel, id)) {}

  bool rounds() const { return ir::rounds(combine, dtype); }

  ValueId id;
  ir::Combine combine;
  DType dtype, wide;
  std::string join;
  int tiles;  ///< the region
};

/// Where a step's carry comes from.
enum class Carry { previous_step, look_back, earlier_launch };

struct Layout {
  explicit Layout(const Pass& pass)
      : axis(pass.kernel.scan_axis()), lines(pass.axes_without(axis)) {
    for (const ValueId id : pass.all(ir::Code::scan)) scans.emplace_back(pass.kernel, id);
    const ir::Value& lead = pass.kernel[scans[0].id];
    team = team_for(pass.kernel, lead);
    if (!lead.order.tiled) return;
    const bool must_repeat =
        pass.options.deterministic && std::ranges::any_of(scans, &Scan::rounds);
    carry = must_repeat || team.threads < block_threads ? Carry::earlier_launch : Carry::look_back;
  }

  int axis;
  std::vector<int> lines;
  std::vector<Scan> scans;
  ScanTeam team{};
  Carry carry = Carry::previous_step;
};

/// Parameter: the number of tiles in a line.
class ScanEntry {
 public:
  ScanEntry(const Pass& pass, Source& source)
      : pass_(pass), source_(source), layout_(pass), scope_(pass, source) {}

  /// With `totals_only`, stores the total of each tile and nothing else.
  void write(bool totals_only) {
    const ScanTeam& team = layout_.team;
    find_line();
    for (const Scan& scan : layout_.scans) {
      const bool is_known = layout_.carry == Carry::earlier_launch && !totals_only;
      std::string carry = is_known ? tile_total(scan) : identity_of(scan.combine, scan.wide);
      if (is_known && !scope_.live.empty()) carry = format("{} ? {} : 0", scope_.live, carry);
      source_.line("{} carry{} = {};", type_of(scan.wide), scan.id, carry);
    }
    if (layout_.carry != Carry::previous_step) {
      source_.line("const i64 start = tile * {};", team.step());
      return step(totals_only);
    }
    source_.block(format("for (i64 start = 0; start < {}; start += {})",
                         scope_.extent(layout_.axis), team.step()),
                  [&] { step(false); });
  }

 private:
  void find_line() {
    std::string group = "i64(blockIdx.x)";
    if (layout_.carry != Carry::previous_step) {
      source_.line("const i64 block = {};",
                   layout_.carry == Carry::look_back
                       ? format("take_ticket({})", region(layout_.scans[0].tiles, "u32"))
                       : "blockIdx.x");
      source_.line("const i64 tiles = a.launch[0], tile = block % tiles;");
      group = "block / tiles";
    }
    source_.line("const i64 line = {} * {} + {};", group, layout_.team.lines_per_block(),
                 layout_.team.line);
    if (layout_.team.threads == 1) {
      source_.line("if (line >= {}) return;", scope_.points(layout_.lines));
    }
    if (layout_.team.lines_per_block() == 1) {
      scope_.enter(layout_.lines, "line");
    } else {
      scope_.enter_or_idle(layout_.lines, "line");
    }
    scope_.hoist(pass_.roots);
  }

  static std::string tile_total(const Scan& scan) {
    return format("{}[line * tiles + tile]", region(scan.tiles, type_of(scan.wide)));
  }

  void step(bool totals_only) {
    const ScanTeam& team = layout_.team;
    Run run(scope_, layout_.axis, {team.width},
            source_.let("i64", "first", "start + {} * {}", team.member, team.width));
    run.load(pass_.roots);
    for (const Scan& scan : layout_.scans) advance(run, scan);
    if (totals_only) {
      source_.when(scope_.live_and(format("{} == 0", team.member)), [&] {
        for (const Scan& x : layout_.scans) source_.line("{} = carry{};", tile_total(x), x.id);
      });
    } else if (pass_.folds.empty()) {
      run.store();
    } else {
      run.each([&](Scope& point, const std::string&) {
        for (const ValueId id : pass_.folds) {
          source_.line("if ({}) {} = {};", point.live, stored_scan(point, id), point.get(id));
        }
      });
    }
  }

  void advance(Run& run, const Scan& scan) {
    const std::string items = format("scan{}", scan.id);
    source_.line("{} {}[{}];", type_of(scan.dtype), items, layout_.team.width);
    run.each([&](Scope& point, const std::string& k) {
      source_.line("{}[{}] = {} ? {} : {};", items, k, point.live,
                   point.get(pass_.kernel[scan.id].operands[0]),
                   identity_of(scan.combine, scan.dtype));
    });
    std::string before =
        source_.let(type_of(scan.wide), "before", "{0}<{1}>(scan_run<{1}>({2}), carry{3})",
                    layout_.team.before, scan.join, items, scan.id);
    if (layout_.carry == Carry::look_back) {
      const std::string earlier = source_.let(
          type_of(scan.wide), "earlier", "look_back<{}>({} + 1 + line * tiles, tile, carry{}, {})",
          scan.join, region(scan.tiles, "Notice"), scan.id, identity_of(scan.combine, scan.wide));
      before = format("{}::of({}, {})", scan.join, earlier, before);
    }
    source_.line("offset_run<{}>({}, {}({}));", scan.join, items, type_of(scan.dtype), before);
    run.keep(scan.id, items);
  }

  const Pass& pass_;
  Source& source_;
  Layout layout_;
  Scope scope_;
};

/// A block for each line. Parameter: the number of tiles in a line.
void write_carries(const Layout& layout, Source& source) {
  for (const Scan& scan : layout.scans) {
    source.line("totals_to_carries<{}>({} + blockIdx.x * a.launch[0], a.launch[0], {});", scan.join,
                region(scan.tiles, type_of(scan.wide)), identity_of(scan.combine, scan.wide));
  }
}

}  // namespace

std::string stored_scan(const Scope& scope, ValueId id) {
  const ir::Kernel& kernel = scope.kernel();
  return format("{}[{}]", region(results_region(kernel, id), type_of(kernel[id].dtype)),
                scope.point(in_memory_order(kernel, kernel[id].axes)));
}

void write_scan(const Pass& pass, Source& source) {
  if (const Layout layout(pass); layout.carry == Carry::earlier_launch) {
    source.entry(pass.name + "_totals", [&] { ScanEntry(pass, source).write(true); });
    source.entry(pass.name + "_carries", [&] { write_carries(layout, source); });
  }
  source.entry(pass.name, [&] { ScanEntry(pass, source).write(false); });
}

void launch_scan(const Pass& pass, Launches& launches) {
  const Layout layout(pass);
  const std::int64_t lines = launches.points(layout.lines), length = launches.extent(layout.axis);
  const std::int64_t tiles =
      layout.carry == Carry::previous_step ? 1 : ir::divide_up(length, layout.team.step());
  const std::int64_t threads =
      ir::divide_up(lines, layout.team.lines_per_block()) * tiles * block_threads;
  for (const ValueId id : pass.folds) {
    launches.reserve(results_region(pass.kernel, id),
                     lines * length * itemsize(pass.kernel[id].dtype));
  }
  for (const Scan& scan : layout.scans) {
    if (layout.carry == Carry::look_back) {
      launches.reserve_zeroed(scan.tiles, look_back_bytes(lines * tiles));
    } else if (layout.carry == Carry::earlier_launch) {
      launches.reserve(scan.tiles, lines * tiles * itemsize(scan.wide));
    }
  }
  if (layout.carry == Carry::earlier_launch) {
    launches.add(pass.name + "_totals", threads, {tiles});
    launches.add(pass.name + "_carries", lines * block_threads, {tiles});
  }
  launches.add(pass.name, threads, {tiles});
}

}  // namespace weft::codegen::cuda
