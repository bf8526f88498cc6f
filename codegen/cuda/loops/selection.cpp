// A block of threads takes a block of the ir::PackedMask, and each warp some of its 32-bit words.
#include "codegen/cuda/loops/selection.hpp"

#include "codegen/cuda/loops/scope.hpp"

namespace weft::codegen::cuda {
namespace {

using fmt::format;

constexpr int words_per_block = ir::PackedMask::block / warp_threads;
constexpr int words_per_warp = ir::PackedMask::block / block_threads;

/// Names the parts of the packed mask, and the first of the warp's words.
void open_mask(Source& source, int buffer) {
  source.line("const i64 block = blockIdx.x;");
  source.line("i64* const totals = (i64*)b{};", buffer);
  source.line("u32* const words = (u32*)(totals + gridDim.x + 1);");
  source.line("const i64 first = block * {} + warp_number() * {};", words_per_block,
              words_per_warp);
}

/// Gives the number of the thread's element in each of the warp's words.
void each_word(const Scope& scope,
               const std::function<void(const std::string& k, const std::string& element)>& body) {
  const int unroll = scope.pass().is_light() ? words_per_warp : 1;
  scope.source().repeat(format("{}", words_per_warp), unroll, [&](const std::string& k) {
    body(k, scope.source().let("i64", "element", "(first + {}) * 32 + warp_lane()", k));
  });
}

void write_pack(const Pass& pass, Source& source) {
  const ir::Effect& effect = pass.kernel.effects[0];
  Scope scope(pass, source);
  open_mask(source, effect.buffer);
  scope.hoist(pass.roots);
  // No thread waits for its warp until all of its loads are under way.
  source.line("u32 mine = 0, word = 0;");
  each_word(scope, [&](const std::string& k, const std::string& element) {
    Scope point = scope;
    point.enter_or_idle(pass.axes, element);
    source.line("mine |= u32({} & {}) << {};", point.live, point.get(effect.value), k);
  });
  source.repeat(format("{}", words_per_warp), words_per_warp, [&](const std::string& k) {
    source.line("const u32 votes = __ballot_sync(~0u, mine >> {} & 1);", k);
    source.line("if (warp_lane() == {}) word = votes;", k);
  });
  source.line("if (warp_lane() < {}) words[first + warp_lane()] = word;", words_per_warp);
  source.line("i32 count = 0;");
  source.line("count_earlier(__popc(word), count);");
  source.when("threadIdx.x == 0", [&] {
    source.line("if (block == 0) totals[0] = 0;");
    source.line("totals[block + 1] = count;");
  });
}

// Values wait in registers until all are loaded, since a store would hold up the loads after it.
void write_compact(const Pass& pass, Source& source) {
  const ir::Effect& effect = pass.kernel.effects[0];
  Scope scope(pass, source);
  open_mask(source, effect.selection);
  source.line("i64 next = totals[block];");
  source.line("if (next == totals[block + 1]) return;");
  source.line("const u32 word = warp_lane() < {} ? words[first + warp_lane()] : 0;",
              words_per_warp);
  source.line("i32 count = 0;");
  source.line("next += from_lane(count_earlier(__popc(word), count), 0);");
  scope.hoist(pass.roots);
  const bool waits = pass.is_light();
  const auto append = [&](const std::string& k, const std::string& value) {
    source.line("const u32 chosen = words[first + {}], below = (1u << warp_lane()) - 1;", k);
    source.line("if (chosen >> warp_lane() & 1) b{}[next + __popc(chosen & below)] = {};",
                effect.buffer, value);
    source.line("next += __popc(chosen);");
  };
  if (waits)
    source.line("{} values[{}];", type_of(pass.kernel[effect.value].dtype), words_per_warp);
  each_word(scope, [&](const std::string& k, const std::string& element) {
    Scope point = scope;
    point.enter_or_idle(pass.axes, element);
    if (!waits) return append(k, point.get(effect.value));
    // What is not chosen is not read, unless it has an index to check.
    const std::string chosen = format("words[first + {}] >> warp_lane() & 1", k);
    source.when(pass.kernel.checks == 0 ? chosen : "",
                [&] { source.line("values[{}] = {};", k, point.get(effect.value)); });
  });
  if (!waits) return;
  source.repeat(format("{}", words_per_warp), words_per_warp,
                [&](const std::string& k) { append(k, format("values[{}]", k)); });
}

}  // namespace

void write_selection(const Pass& pass, Source& source) {
  const bool packs = pass.kernel.action() == ir::Action::pack;
  source.entry(pass.name, [&] { (packs ? write_pack : write_compact)(pass, source); });
  if (!packs) return;
  // Parameter: the number of blocks.
  source.entry(pass.name + "_totals", [&] {
    source.line("accumulate_counts((i64*)a.buffer{} + 1, a.launch[0]);",
                pass.kernel.effects[0].buffer);
  });
}

void launch_selection(const Pass& pass, Launches& launches) {
  const std::int64_t blocks = ir::PackedMask{launches.points(pass.axes)}.blocks();
  launches.add(pass.name, blocks * block_threads);
  if (pass.kernel.action() == ir::Action::pack && blocks > 1) {
    launches.add(pass.name + "_totals", block_threads, {blocks});
  }
}

}  // namespace weft::codegen::cuda
