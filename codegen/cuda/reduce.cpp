#include "codegen/cuda/reduce.hpp"

#include <algorithm>

#include "codegen/cuda/elementwise.hpp"

namespace weft::codegen::cuda {
namespace {

using fmt::format;
using ir::ValueId;

/// About as many threads as a large GPU holds.
constexpr std::int64_t enough_threads = 1 << 18;
constexpr int most_unrolled_steps = 64, most_row_registers = 64;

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
    rounds = ir::is_float(dtype) &&
             (fold.combine == ir::Combine::add || fold.combine == ir::Combine::multiply);
  }

  std::string result(const std::string& name) const { return ranked ? name + ".position" : name; }

  bool ranked, rounds;
  int bytes;
  std::string type, join, nothing;
};

int unrolling(const Scope& scope) { return scope.pass().is_light() ? 8 : 1; }

/// A loop over `count` steps from `begin` on, dealt round `team` threads.
void deal(const Scope& scope, int axis, const std::string& begin, const std::string& count,
          int team, int unroll, const std::function<void(Scope&)>& body) {
  Source& source = scope.source();
  const std::string k = source.fresh("k");
  source.line("#pragma unroll {}", unroll);
  const std::string lane = team > 1 ? format("threadIdx.x % {}", team) : "0";
  source.block(format("for (i32 {0} = {1}; {0} < i32({2}); {0} += {3})", k, lane, count, team),
               [&] {
                 Scope inner = scope.at(axis, begin.empty() ? k : format("{} + {}", begin, k));
                 if (team > 1) inner.team = 1;
                 body(inner);
               });
}

/// How many steps each thread of the team takes along the axis, if they are few and known; else 0.
int steps_if_unrolled(const Scope& scope, int axis) {
  const ir::Size extent = scope.kernel().axes[axis].extent;
  const bool unrolls = extent.bound() && extent.value % scope.team == 0 &&
                       extent.value / scope.team <= most_unrolled_steps && scope.pass().is_light();
  return unrolls ? static_cast<int>(extent.value / scope.team) : 0;
}

void deal_unrolled(const Scope& scope, int axis,
                   const std::function<void(Scope&, const std::string& k)>& body) {
  const int steps = steps_if_unrolled(scope, axis);
  scope.source().repeat(format("{}", steps), steps, [&](const std::string& k) {
    Scope inner = scope.at(axis, format("{0} * {1} + threadIdx.x % {1}", k, scope.team));
    inner.team = 1;
    for (const auto& [id, array] : scope.row) {
      if (ir::deepest(scope.kernel()[id].axes) == axis)
        inner.define(id, format("{}[{}]", array, k));
    }
    body(inner, k);
  });
}

class Reduction {
 public:
  Reduction(Scope& scope, const std::vector<ValueId>& members)
      : scope_(scope),
        source_(scope.source()),
        members_(members),
        lead_(scope.kernel()[members[0]]),
        shared_(scope.team > 1 && lead_.order.lanes > 1) {
    for (const ValueId id : members) {
      operands_.push_back(scope.kernel()[id].operands[0]);
      narrow_.emplace_back(scope.kernel(), id, false);
      wide_.emplace_back(scope.kernel(), id, true);
    }
    scope.hoist(operands_, ir::only(lead_.slot));
  }

  /// Joins `span` elements from `first` on, which is all of a reduction that is not long. The span
  /// is the same in all threads of a warp. Gives the name of each member's wide total.
  std::vector<std::string> over(const std::string& first, const std::string& span) {
    if (!lead_.order.is_long) return block("", span);
    const std::vector<std::string> totals = start("total"), chunks = start("chunk");
    const auto flush = [&] {
      for (std::size_t m = 0; m < members_.size(); ++m) {
        source_.line("{0} = {1}::of({0}, {2});", totals[m], wide_[m].join, chunks[m]);
        source_.line("{} = {};", chunks[m], wide_[m].nothing);
      }
    };
    const std::string done = source_.fresh("done");
    const std::int64_t length = lead_.order.block();
    source_.block(format("for (i64 {0} = 0; {0} < {1}; {0} += {2})", done, span, length), [&] {
      const std::string begin = source_.let("i64", "begin", "{} + {}", first, done);
      const std::vector<std::string> sums =
          block(begin, source_.let("i32", "count", "lesser({} - {}, {})", scope_.extent(lead_.slot),
                                   begin, length));
      for (std::size_t m = 0; m < members_.size(); ++m) {
        source_.line("{0} = {1}::of({0}, {2}({3}));", chunks[m], wide_[m].join, wide_[m].type,
                     sums[m]);
      }
      source_.when(format("({} + {}) % {} == 0", done, length, Scope::size(lead_.sizes[0])), flush);
    });
    flush();
    return totals;
  }

 private:
  std::vector<std::string> start(std::string_view stem) {
    std::vector<std::string> names;
    for (const Accumulator& x : wide_) names.push_back(source_.variable(x.type, stem, x.nothing));
    return names;
  }

  /// Whether this one thread has to keep all of the lanes.
  bool keeps_lanes(const Accumulator& x) const {
    return !shared_ && lead_.order.lanes > 1 && x.rounds;
  }

  std::vector<std::string> block(const std::string& begin, const std::string& count) {
    std::vector<std::string> sums;
    int unroll = unrolling(scope_);
    for (const Accumulator& x : narrow_) {
      const std::string type = keeps_lanes(x) ? format("Lanes<{}, {}>", x.join, x.type) : x.type;
      sums.push_back(source_.variable(type, "lane", x.nothing));
      if (keeps_lanes(x) && unroll > 1) unroll = lead_.order.lanes;
    }
    const auto step = [&](Scope& inner) { take(inner, sums); };
    if (shared_ && begin.empty()) {
      deal_axis(scope_, lead_.slot, step);
    } else {
      deal(scope_, lead_.slot, begin, count, shared_ ? scope_.team : 1, unroll, step);
    }
    for (std::size_t m = 0; m < members_.size(); ++m) {
      const Accumulator& x = narrow_[m];
      if (shared_) sums[m] = source_.let(x.type, "sum", "join_lanes<{}>({})", x.join, sums[m]);
      if (keeps_lanes(x)) sums[m] = source_.let(x.type, "sum", "{}.total()", sums[m]);
    }
    return sums;
  }

  void take(Scope& inner, const std::vector<std::string>& sums) {
    inner.hoist(operands_);
    for (std::size_t m = 0; m < members_.size(); ++m) {
      const Accumulator& x = narrow_[m];
      std::string next = inner.get(operands_[m]);
      if (x.ranked) next += ", " + inner.point(std::span(&lead_.slot, 1));
      if (keeps_lanes(x)) {
        source_.line("{}.deal({});", sums[m], next);
      } else {
        source_.line("{0} = {1}::of({0}, {2}{{{3}}});", sums[m], x.join, x.type, next);
      }
    }
  }

  Scope& scope_;
  Source& source_;
  const std::vector<ValueId>& members_;
  const ir::Value& lead_;
  bool shared_;
  std::vector<ValueId> operands_;
  std::vector<Accumulator> narrow_, wide_;
};

int team_of(const Pass& pass) { return wants_team(pass.kernel, pass.folds[0]) ? team_threads : 1; }

/// A row of results for each part. The first row ends up with the totals.
std::string parts_of(const ir::Kernel& kernel, ValueId id) {
  return region(results_region(kernel, id), Accumulator(kernel, id, true).type);
}

/// Parameters: the length of a part, and the number of parts.
void write_parts(const Pass& pass, Source& source) {
  Scope scope(pass, source);
  scope.team = team_of(pass);
  source.line("const i64 results = {}, task = thread_number() / {};", scope.points(pass.axes),
              scope.team);
  if (scope.team == 1) source.line("if (task >= results * a.launch[1]) return;");
  source.line("const i64 part = lesser(task / results, a.launch[1] - 1);");
  scope.enter(pass.axes, source.let("i64", "result", "task % results"));
  const ir::Value& lead = pass.kernel[pass.folds[0]];
  const std::vector<std::string> totals =
      Reduction(scope, pass.folds)
          .over("part * a.launch[0]", lead.order.is_long ? "a.launch[0]" : scope.extent(lead.slot));
  const std::string writes =
      format("task < results * a.launch[1] && threadIdx.x % {} == 0", scope.team);
  source.when(scope.team > 1 ? writes : "", [&] {
    for (std::size_t m = 0; m < totals.size(); ++m) {
      source.line("{}[task] = {};", parts_of(pass.kernel, pass.folds[m]), totals[m]);
    }
  });
}

/// Parameters: how many rows apart the parts lie, how many there are, and how many join into one.
void write_join(const Pass& pass, Source& source) {
  const Scope scope(pass, source);
  source.line("const i64 results = {}, stride = results * a.launch[0];", scope.points(pass.axes));
  source.line("const i64 part = thread_number() / results * a.launch[2];");
  source.line("if (part >= a.launch[1]) return;");
  source.line("const i64 first = part * stride + thread_number() % results;");
  for (const ValueId id : pass.folds) {
    source.line("join_parts<{}>({} + first, stride, lesser(a.launch[1] - part, a.launch[2]));",
                Accumulator(pass.kernel, id, true).join, parts_of(pass.kernel, id));
  }
}

}  // namespace

void reduce_in_place(Scope& scope, const std::vector<ValueId>& siblings) {
  const std::vector<std::string> totals =
      Reduction(scope, siblings).over("0", scope.extent(scope.kernel()[siblings[0]].slot));
  for (std::size_t m = 0; m < siblings.size(); ++m) {
    scope.define(siblings[m], Accumulator(scope.kernel(), siblings[m], true).result(totals[m]));
  }
}

void deal_axis(const Scope& scope, int axis, const std::function<void(Scope&)>& body) {
  if (steps_if_unrolled(scope, axis) == 0) {
    return deal(scope, axis, "", scope.extent(axis), scope.team, unrolling(scope), body);
  }
  deal_unrolled(scope, axis, [&](Scope& inner, const std::string&) { body(inner); });
}

void load_row(Scope& scope, int axis) {
  const ir::Kernel& kernel = scope.kernel();
  const int steps = steps_if_unrolled(scope, axis);
  if (steps == 0 || scope.team == 1) return;
  const std::vector<bool> reduced = ir::needed_by(kernel, scope.pass().all(ir::Code::reduce));
  int registers = 0;
  for (const ValueId id : scope.pass().all(ir::Code::load)) {
    const ir::Value& load = kernel[id];
    if (!reduced[id] || ir::deepest(load.axes) != axis || reads(kernel, id, ir::Code::reduce))
      continue;
    registers += steps * (itemsize(load.dtype) == 8 ? 2 : 1);
    if (registers > most_row_registers) return;
    const std::string array = format("row{}", id);
    scope.source().line("{} {}[{}];", type_of(load.dtype), array, steps);
    deal_unrolled(scope, axis, [&](Scope& inner, const std::string& k) {
      scope.source().line("{}[{}] = {};", array, k, inner.get(id));
    });
    scope.row.emplace_back(id, array);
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

// A part is the whole reduction, a chunk or a block: the longest that still fills the machine.
void launch_reduction(const Pass& pass, Launches& launches) {
  const ir::Value& lead = pass.kernel[pass.folds[0]];
  const std::int64_t results = launches.points(pass.axes), length = launches.extent(lead.slot);
  const std::int64_t threads = results * team_of(pass);
  const std::int64_t chunk = lead.order.is_long ? launches.size(lead.sizes[0]) : length;
  const std::int64_t chunks = ir::divide_up(length, chunk);
  std::int64_t span = length;
  if (lead.order.is_long && threads < enough_threads) {
    span = threads * chunks < enough_threads ? lead.order.block() : chunk;
  }
  const std::int64_t parts = ir::divide_up(length, span);
  for (const ValueId id : pass.folds) {
    launches.reserve(results_region(pass.kernel, id),
                     parts * results * Accumulator(pass.kernel, id, true).bytes);
  }
  launches.add(pass.name, threads * parts, {span, parts});
  if (parts == 1) return;
  const std::int64_t per_chunk = chunk / span;
  if (per_chunk > 1) launches.add(pass.name + "_join", results * chunks, {1, parts, per_chunk});
  launches.add(pass.name + "_join", results, {per_chunk, chunks, chunks});
}

}  // namespace weft::codegen::cuda
