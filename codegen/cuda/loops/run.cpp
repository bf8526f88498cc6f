#include "codegen/cuda/loops/run.hpp"

#include <algorithm>

namespace weft::codegen::cuda {
namespace {

using fmt::format;

/// What a thread may load ahead, and so hold in registers.
constexpr int most_bytes_ahead = 256;

}  // namespace

Run::Run(const Scope& scope, int axis, Spread spread, std::string first)
    : scope_(scope),
      start_(scope.at(axis, first)),
      axis_(axis),
      spread_(std::move(spread)),
      first_(std::move(first)),
      strides_(ir::strides_along(scope.kernel(), axis)) {
  scope_.team = start_.team = {};
  const std::string reach = spread_.runs == 1 ? format("{}", spread_.width)
                                              : format("{} * {}", spread_.runs, spread_.gap);
  left_ = spread_.whole ? reach
                        : scope.source().let("i32", "left", "lesser({} - {}, {})",
                                             scope.extent(axis), first_, reach);
}

void Run::load(std::span<const ir::ValueId> targets) {
  if (spread_.points() == 1) return;
  int bytes = 0;
  for (const ir::ValueId id : start_.due(targets)) {
    const ir::Value& value = scope_.kernel()[id];
    if (kept_.contains(id)) continue;
    if (has_rising_needles(scope_.kernel(), value, strides_)) {
      searches_.emplace_back(id, start_.get(id));
    } else if (value.code == ir::Code::load && strides_[value.operands[0]].is(1) &&
               value.guard == ir::none) {
      bytes += spread_.points() * std::max(itemsize(value.dtype), 4);
      if (bytes > most_bytes_ahead) continue;
      const std::string index = start_.get(value.operands[0]);
      keep(id,
           scope_.source().let("auto", format("run{}", id), "load_runs<{}, {}>(b{} + {}, {}, {})",
                               spread_.width, spread_.runs, value.slot, index, spread_.gap, left_) +
               ".at");
    }
  }
}

void Run::each(const std::function<void(Scope&, const std::string&)>& body) const {
  const int points = spread_.points();
  scope_.source().repeat(format("{}", points), points, [&](const std::string& k) {
    const std::string place = format("{} + {}", first_, offset(k));
    Scope point = scope_.at(
        axis_, spread_.whole ? place : format("lesser({}, {} - 1)", place, scope_.extent(axis_)));
    point.live = scope_.live_and(holds(k));
    for (const auto& [id, array] : kept_) point.define(id, format("{}[{}]", array, k));
    for (const auto& [id, least] : searches_) {
      const ir::Value& search = point.kernel()[id];
      point.define(id, format("count_onwards<{}, i64>(b{}, {}, {}, {})", search.right, search.slot,
                              Scope::size(search.sizes[0]), point.get(search.operands[0]), least));
    }
    body(point, k);
  });
}

std::string Run::holds(const std::string& k) const {
  return spread_.whole ? "" : format("{} < {}", offset(k), left_);
}

std::string Run::offset(const std::string& k) const {
  if (spread_.runs == 1) return k;
  return format("{0} / {1} * {2} + {0} % {1}", k, spread_.width, spread_.gap);
}

void Run::store() {
  Source& source = scope_.source();
  const std::vector<ir::Effect>& effects = scope_.kernel().effects;
  const auto is_contiguous = [&](const ir::Effect& effect) { return strides_[effect.index].is(1); };
  if (spread_.points() == 1 || !std::ranges::all_of(effects, is_contiguous)) {
    return each([](Scope& point, const std::string&) { point.store(); });
  }
  std::vector<std::string> results;
  for (const ir::Effect& effect : effects) {
    results.push_back(source.fresh("result"));
    source.line("Run<{}, {}> {};", stored_type_of(scope_.kernel().buffers[effect.buffer]),
                spread_.points(), results.back());
  }
  each([&](Scope& point, const std::string& k) {
    for (std::size_t e = 0; e < effects.size(); ++e) {
      source.line("{}.at[{}] = {};", results[e], k, point.get(effects[e].value));
    }
  });
  source.when(scope_.live, [&] {
    for (std::size_t e = 0; e < effects.size(); ++e) {
      source.line("store_runs<{}, {}>(b{} + {}, {}, {}, {});", spread_.width, spread_.runs,
                  effects[e].buffer, start_.get(effects[e].index), spread_.gap, left_, results[e]);
    }
  });
}

}  // namespace weft::codegen::cuda
