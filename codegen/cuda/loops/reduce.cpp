#include "codegen/cuda/loops/reduce.hpp"

#include <algorithm>
#include <bit>

#include "codegen/cuda/loops/strided_loop.hpp"
#include "codegen/cuda/source/elementwise.hpp"

namespace weft::codegen::cuda {
namespace {

using fmt::format;
using ir::ValueId;
using Names = std::vector<std::string>;

/// About as many threads as a large GPU holds at once.
constexpr std::int64_t resident_threads = 1 << 18;
/// A few times as many, so that the last to start matter little.
constexpr std::int64_t enough_threads = 4 * resident_threads;
/// Below this length, to store and join the parts costs more than a few percent.
constexpr std::int64_t short_part = 128;
/// Keeps a part's tree in registers.
constexpr int most_pieces_in_part = 64;
/// As `join_parts` in the device library has it.
constexpr int parts_per_thread = 16;

/// What one thread sums of a long column. It is short, so that a few columns still fill the GPU.
constexpr std::int64_t thread_piece = 32;

std::int64_t piece_of(const ir::Order& order) {
  return order.lanes > 1 ? warp_piece : thread_piece;
}

/// What a reduction has joined so far.
struct Accumulator {
  Accumulator(const ir::Kernel& kernel, ValueId id, bool wide)
      : ranked(ir::finds_position(kernel[id].combine)) {
    const ir::Value& fold = kernel[id];
    const DType element = kernel[fold.operands[0]].dtype;
    const DType dtype =
        wide && fold.order.is_long ? ir::wide_dtype(fold.combine, element) : element;
    join = join_of(fold.combine, dtype, fold.order.lanes == 1);
    type = ranked ? format("Ranked<{}>", type_of(dtype)) : std::string(type_of(dtype));
    nothing = identity_of(fold.combine, dtype);
    if (ranked) nothing = format("{}{{{}, i64(~0ull >> 1)}}", type, nothing);
    bytes = ranked ? 16 : itemsize(dtype);
    rounds = ir::rounds(fold.combine, dtype);
  }

  std::string result(const std::string& name) const { return ranked ? name + ".position" : name; }

  /// Declares what joins up to `leaves` values, as one thread meets them.
  std::string start_tree(Source& source, std::int64_t leaves) const {
    const int levels = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(leaves)));
    return source.variable(rounds ? format("Tree<{}, {}, {}>", join, type, levels)
                                  : format("Chain<{}, {}>", join, type),
                           "tree", format("{{{}}}", nothing));
  }

  bool ranked, rounds;
  int bytes;
  std::string type, join, nothing;
};

class Reduction {
 public:
  Reduction(Scope& scope, const std::vector<ValueId>& members)
      : scope_(scope),
        source_(scope.source()),
        lead_(scope.kernel()[members[0]]),
        axis_(lead_.slot),
        shared_(scope.team.shares(members[0])) {
    for (const ValueId id : members) {
      operands_.push_back(scope.kernel()[id].operands[0]);
      narrow_.emplace_back(scope.kernel(), id, false);
      wide_.emplace_back(scope.kernel(), id, true);
    }
    scope.hoist(operands_, ir::only(axis_));
    light_ = scope.is_light(operands_, axis_);
    rounds_ = std::ranges::any_of(narrow_, &Accumulator::rounds);
  }

  /// Each of these two gives the name of every member's total.
  Names whole() {
    const std::int64_t most = longest(scope_.kernel().axes[axis_]);
    if (lead_.order.is_long) return pieces({axis_, "0", scope_.extent(axis_), most});
    return piece({axis_, "0", scope_.extent(axis_), std::min(most, lead_.order.block())});
  }

  /// A team that shares a long reduction is a block, whose warps each take a piece.
  Names pieces(const Segment& part) {
    const std::int64_t length = piece_of(lead_.order), step = length * (shared_ ? block_warps : 1);
    Names trees;
    for (const Accumulator& x : wide_) {
      trees.push_back(x.start_tree(source_, ir::divide_up(part.most, step)));
    }
    const std::string done = source_.fresh("done");
    source_.line("#pragma unroll 1");
    source_.block(format("for (i64 {0} = 0; {0} < {1}; {0} += {2})", done, part.count, step), [&] {
      const std::string begin = source_.let("i64", "begin", "{} + {}{}", part.begin, done,
                                            shared_ ? format(" + warp_number() * {}", length) : "");
      const std::string count =
          source_.let("i32", "count", "lesser({} - {}, {})", scope_.extent(axis_), begin, length);
      const Names sums = piece({axis_, begin, count, length});
      for (std::size_t m = 0; m < sums.size(); ++m) {
        const Accumulator& x = wide_[m];
        const std::string sum = format("{}({})", x.type, sums[m]);
        source_.line("{}.add({});", trees[m],
                     shared_ ? format("join_warps<{}>({})", x.join, sum) : sum);
      }
    });
    return totals(trees, wide_);
  }

 private:
  Names totals(Names trees, const std::vector<Accumulator>& accumulators) {
    for (std::size_t m = 0; m < trees.size(); ++m) {
      trees[m] = source_.let(accumulators[m].type, "total", "{}.total({})", trees[m],
                             accumulators[m].nothing);
    }
    return trees;
  }

  Names piece(const Segment& segment) {
    if (shared_) return piece_by_warp(segment);
    return lead_.order.lanes > 1 && rounds_ ? piece_lane_by_lane(segment) : lane(segment, {});
  }

  /// A team that is less than a warp lacks only lanes that would get nothing.
  Names piece_by_warp(const Segment& segment) {
    const Worker worker = worker_in_warp(scope_.team);
    Names sums = lane(segment, worker);
    for (std::size_t m = 0; m < sums.size(); ++m) {
      const Accumulator& x = narrow_[m];
      sums[m] =
          source_.let(x.type, "sum", "join_lanes<{}>({}, {})", x.join, sums[m], worker.members);
    }
    return sums;
  }

  /// One thread does what a warp would.
  Names piece_lane_by_lane(const Segment& segment) {
    const std::int64_t most_runs = ir::divide_up(segment.most, team_run);
    Names trees;
    for (const Accumulator& x : narrow_) {
      trees.push_back(x.start_tree(source_, std::min<std::int64_t>(most_runs, warp_threads)));
    }
    const std::string lanes = source_.let("i32", "lanes", "lesser(({} + {}) / {}, {})",
                                          segment.count, team_run - 1, team_run, warp_threads);
    source_.repeat(lanes, light_ && most_runs <= warp_threads ? 4 : 1, [&](const std::string& k) {
      const Names sums = lane(segment, {k, format("{}", warp_threads), warp_threads});
      for (std::size_t m = 0; m < sums.size(); ++m) source_.line("{}.add({});", trees[m], sums[m]);
    });
    return totals(trees, narrow_);
  }

  /// Joins, in turn, the elements that a worker takes.
  Names lane(const Segment& segment, const Worker& worker) {
    Names sums;
    for (const Accumulator& x : narrow_)
      sums.push_back(source_.variable(x.type, "lane", x.nothing));
    const bool in_runs = lead_.order.lanes > 1;
    if (in_runs && light_) {
      stride_runs(scope_, segment, worker, [&](Run& run) {
        run.load(operands_);
        run.each([&](Scope& point, const std::string& k) { take(point, sums, run.holds(k)); });
      });
    } else {
      stride_points(scope_, segment, worker, in_runs && rounds_ ? team_run : 1, light_ ? 8 : 1,
                    [&](Scope& point) { take(point, sums, ""); });
    }
    return sums;
  }

  void take(Scope& point, const Names& sums, const std::string& condition) {
    point.hoist(operands_);
    source_.when(condition, [&] {
      for (std::size_t m = 0; m < sums.size(); ++m) {
        const Accumulator& x = narrow_[m];
        std::string next = point.get(operands_[m]);
        if (x.ranked) next += ", " + point.point(std::span(&axis_, 1));
        source_.line("{0} = {1}::of({0}, {2}{{{3}}});", sums[m], x.join, x.type, next);
      }
    });
  }

  Scope& scope_;
  Source& source_;
  const ir::Value& lead_;
  int axis_;
  bool shared_, light_ = false, rounds_ = false;
  std::vector<ValueId> operands_;
  std::vector<Accumulator> narrow_, wide_;
};

Team team_of(const Pass& pass) {
  return wants_team(pass.kernel, pass.folds[0]) ? Team(pass.kernel, pass.folds) : Team();
}

/// The threads that join a group of parts. Single ones read better where results lie side by side.
int joiners_of(const Pass& pass) { return team_of(pass).most() > 1 ? warp_threads : 1; }

/// A row of results for each part. The first row ends up with the totals.
std::string parts_of(const ir::Kernel& kernel, ValueId id) {
  return region(results_region(kernel, id), Accumulator(kernel, id, true).type);
}

/// Parameters: the length of a part, and the number of parts.
void write_parts(const Pass& pass, Source& source) {
  Scope scope(pass, source);
  scope.team = team_of(pass);
  source.line("const i64 results = {}, task = {};", scope.points(pass.axes), scope.team.task());
  if (scope.team.most() == 1) source.line("if (task >= results * a.launch[1]) return;");
  scope.enter(pass.axes, source.let("i64", "result", "task % results"));
  const ir::Value& lead = pass.kernel[pass.folds[0]];
  Reduction reduction(scope, pass.folds);
  Names totals;
  if (lead.order.is_long) {
    source.line("const i64 start = task / results * a.launch[0];");
    source.line("const i64 span = lesser({} - start, a.launch[0]);", scope.extent(lead.slot));
    totals =
        reduction.pieces({lead.slot, "start", "span", piece_of(lead.order) * most_pieces_in_part});
  } else {
    totals = reduction.whole();
  }
  const std::string writes = format("task < results * a.launch[1] && {} == 0", scope.team.member());
  source.when(scope.team.most() > 1 ? writes : "", [&] {
    for (std::size_t m = 0; m < totals.size(); ++m) {
      source.line("{}[task] = {};", parts_of(pass.kernel, pass.folds[m]), totals[m]);
    }
  });
}

/// Parameters: how many rows apart the parts lie, and how many there are.
void write_join(const Pass& pass, Source& source) {
  const Scope scope(pass, source);
  const int joiners = joiners_of(pass);
  source.line("const i64 results = {}, stride = results * a.launch[0];", scope.points(pass.axes));
  source.line("const i64 task = thread_number(a) / {}, part = task / results * {};", joiners,
              joiners * parts_per_thread);
  source.line("if (part >= a.launch[1]) return;");
  source.line("const i64 first = part * stride + task % results;");
  for (const ValueId id : pass.folds) {
    const Accumulator x(pass.kernel, id, true);
    source.line("join_parts<{}, {}>({} + first, stride, a.launch[1] - part, {});", x.join, joiners,
                parts_of(pass.kernel, id), x.nothing);
  }
}

/// The length of a part: the longest that still fills the machine.
std::int64_t span_of(const Pass& pass, const Launches& launches) {
  const ir::Value& lead = pass.kernel[pass.folds[0]];
  const std::int64_t length = launches.extent(lead.slot), piece = piece_of(lead.order);
  if (!lead.order.is_long) return length;
  const int team = team_of(pass).most();
  const std::int64_t threads = launches.points(pass.axes) * team;
  const std::int64_t least = team > 1 ? piece * block_warps : piece;
  std::int64_t span = piece * most_pieces_in_part;
  const auto wants_more = [&] {
    const std::int64_t wanted = span > short_part ? enough_threads : resident_threads;
    return threads * ir::divide_up(length, span) < wanted;
  };
  while (span > least && wants_more()) span /= 2;
  return span;
}

}  // namespace

void reduce_in_place(Scope& scope, const std::vector<ValueId>& siblings) {
  const Names totals = Reduction(scope, siblings).whole();
  for (std::size_t m = 0; m < siblings.size(); ++m) {
    scope.define(siblings[m], Accumulator(scope.kernel(), siblings[m], true).result(totals[m]));
  }
}

std::string stored_reduction(const Scope& scope, ValueId id) {
  const ir::Kernel& kernel = scope.kernel();
  return Accumulator(kernel, id, true)
      .result(format("{}[{}]", parts_of(kernel, id),
                     scope.point(in_memory_order(kernel, kernel[id].axes))));
}

void write_reduction(const Pass& pass, Source& source) {
  source.entry(pass.name, [&] { write_parts(pass, source); });
  if (!pass.kernel[pass.folds[0]].order.is_long) return;
  source.entry(pass.name + "_join", [&] { write_join(pass, source); });
}

void launch_reduction(const Pass& pass, Launches& launches) {
  const std::int64_t results = launches.points(pass.axes), span = span_of(pass, launches);
  std::int64_t parts = ir::divide_up(launches.extent(pass.kernel[pass.folds[0]].slot), span);
  for (const ValueId id : pass.folds) {
    launches.reserve(results_region(pass.kernel, id),
                     parts * results * Accumulator(pass.kernel, id, true).bytes);
  }
  team_of(pass).launch(launches, pass.name, results * parts, {span, parts});
  const std::int64_t joiners = joiners_of(pass), group = joiners * parts_per_thread;
  for (std::int64_t apart = 1; parts > 1; apart *= group) {
    const std::int64_t groups = ir::divide_up(parts, group);
    launches.add(pass.name + "_join", results * groups * joiners, {apart, parts});
    parts = groups;
  }
}

}  // namespace weft::codegen::cuda
