#include "codegen/cuda/loops/strided_loop.hpp"

#include <algorithm>
#include <bit>

namespace weft::codegen::cuda {
namespace {

using fmt::format;

constexpr int most_row_runs = 16;

/// Where a thread's runs lie in a row that its team holds whole. A block holds a piece in each
/// warp.
struct Row {
  Row(const Scope& scope, int axis) {
    const Worker worker = worker_in_warp(scope.team);
    first = format("{} * {}", worker.member, team_run);
    if (scope.team.most() > warp_threads) first += format(" + warp_number() * {}", warp_piece);
    const std::int64_t runs = longest(scope.kernel().axes[axis]) / team_run / scope.team.most();
    spread = {team_run, static_cast<int>(runs), format("{}", worker.most * team_run), true};
  }

  std::string first;
  Spread spread;
};

bool fits_registers(const Scope& scope, int axis) {
  const ir::Size extent = scope.kernel().axes[axis].extent;
  const int threads = scope.team.most();
  if (!extent.bound() || threads == 1 || scope.team.is_fitted() || !scope.pass().is_light()) {
    return false;
  }
  if (threads > warp_threads) return extent.value == std::int64_t{warp_piece} * block_warps;
  const std::int64_t step = std::int64_t{threads} * team_run;
  return std::has_single_bit(static_cast<std::uint64_t>(extent.value)) && extent.value >= step &&
         extent.value <= step * most_row_runs;
}

/// A run at a time, so that whatever else it reads needs few registers.
void stride_row(const Scope& scope, int axis, const std::function<void(Run&)>& body) {
  Source& source = scope.source();
  const Row row(scope, axis);
  source.repeat(format("{}", row.spread.runs), row.spread.runs, [&](const std::string& k) {
    Run run(scope, axis, {.width = team_run, .whole = true},
            source.let("i64", "first", "{} + {} * {}", row.first, k, row.spread.gap));
    for (const auto& [id, array] : scope.row) {
      run.keep(id, format("({} + {} * {})", array, k, team_run));
    }
    body(run);
  });
}

/// A loop in which `k` starts at the worker's first step, and goes up by `increase`.
void step_through(Source& source, const Segment& segment, const std::string& k,
                  const std::string& start, const std::string& increase, const Source::Body& body) {
  source.block(
      format("for (i32 {0} = {1}; {0} < i32({2}); {0} += {3})", k, start, segment.count, increase),
      body);
}

}  // namespace

Worker worker_in_warp(const Team& team) {
  if (team.most() > warp_threads) {
    return {"warp_lane()", format("{}", warp_threads), warp_threads, true};
  }
  return {team.member(), team.size(), team.most(), true};
}

void stride_points(const Scope& scope, const Segment& segment, const Worker& worker, int width,
                   int unroll, const std::function<void(Scope&)>& body) {
  Source& source = scope.source();
  const std::string k = source.fresh("k");
  const std::string start = width == 1 ? worker.member : format("{} * {}", worker.member, width);
  const std::string increase = width == 1 ? worker.members
                                          : format("({0} + 1) % {1} != 0 ? 1 : ({2} - 1) * {1} + 1",
                                                   k, width, worker.members);
  source.line("#pragma unroll {}", unroll);
  step_through(source, segment, k, start, increase, [&] {
    Scope point = scope.at(segment.axis, format("{} + {}", segment.begin, k));
    if (worker.most > 1) point.team = {};
    body(point);
  });
}

void stride_runs(const Scope& scope, const Segment& segment, const Worker& worker,
                 const std::function<void(Run&)>& body) {
  const auto is_along = [&](const auto& load) {
    return ir::has(scope.kernel()[load.first].axes, segment.axis);
  };
  if (worker.has_row && std::ranges::any_of(scope.row, is_along)) {
    return stride_row(scope, segment.axis, body);
  }
  // Several loads are under way at once; fewer where the last step of each row may be part empty.
  const bool is_full =
      segment.most == warp_piece || scope.kernel().axes[segment.axis].extent.bound();
  const std::int64_t most_runs = segment.most / team_run / worker.most;
  const int runs = most_runs >= 4 && is_full ? 4 : most_runs >= 2 ? 2 : 1;
  const Spread spread{team_run, runs, format("({} * {})", worker.members, team_run)};
  Source& source = scope.source();
  const std::string k = source.fresh("k");
  source.line("#pragma unroll 1");
  step_through(source, segment, k, format("{} * {}", worker.member, team_run),
               format("{} * {}", runs, spread.gap), [&] {
                 Run run(scope, segment.axis, spread,
                         source.let("i64", "first", "{} + {}", segment.begin, k));
                 body(run);
               });
}

void load_row(Scope& scope, int axis) {
  if (!fits_registers(scope, axis)) return;
  const ir::Kernel& kernel = scope.kernel();
  const std::vector<bool> reduced = ir::needed_by(kernel, scope.pass().all(ir::Code::reduce));
  std::vector<ir::ValueId> loads = scope.pass().all(ir::Code::load);
  std::erase_if(loads, [&](ir::ValueId id) {
    return !reduced[id] || ir::deepest(kernel[id].axes) != axis ||
           reads(kernel, id, ir::Code::reduce);
  });
  if (loads.empty()) return;
  const Row row(scope, axis);
  Run run(scope, axis, row.spread, scope.source().let("i64", "first", "{}", row.first));
  run.load(loads);
  scope.row = run.kept();
}

void store_row(const Scope& scope, int axis) {
  const Segment row{axis, "0", scope.extent(axis), longest(scope.kernel().axes[axis])};
  const Worker worker{scope.team.member(), scope.team.size(), scope.team.most(), true};
  const bool light = scope.is_light(scope.pass().roots, axis);
  if (light && worker.most > 1) {
    return stride_runs(scope, row, worker, [&](Run& run) {
      run.load(scope.pass().roots);
      run.store();
    });
  }
  stride_points(scope, row, worker, 1, light ? 8 : 1, [](Scope& point) { point.store(); });
}

}  // namespace weft::codegen::cuda
