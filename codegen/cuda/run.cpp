#include "codegen/cuda/run.hpp"

#include <algorithm>

namespace weft::codegen::cuda {
namespace {

using fmt::format;

/// What a thread may load ahead, and so hold in registers.
constexpr int most_bytes_ahead = 256;

}  // namespace

Run::Run(const Scope& scope, int axis, int width, std::string first)
    : scope_(scope),
      start_(scope.at(axis, first)),
      axis_(axis),
      width_(width),
      first_(std::move(first)),
      strides_(strides_along(scope.kernel(), axis)) {
  Source& source = scope.source();
  const ir::Kernel& kernel = scope.kernel();
  count_ = source.let("i32", "count", "{} ? lesser({} - {}, {}) : 0",
                      scope.live_and(format("{} < {}", first_, scope.extent(axis))),
                      scope.extent(axis), first_, width);
  // A load under a reduction belongs to another loop.
  if (width == 1 || !scope.pass().all(ir::Code::reduce).empty()) return;
  for (const ir::ValueId id : scope.pass().all(ir::Code::search)) {
    if (strides_[kernel[id].operands[0]].is(1)) searches_.emplace_back(id, start_.get(id));
  }
  int bytes = 0;
  for (const ir::ValueId id : scope.pass().all(ir::Code::load)) {
    const ir::Value& load = kernel[id];
    if (load.guard != ir::none || !strides_[load.operands[0]].is(1)) continue;
    bytes += width * std::max(itemsize(load.dtype), 4);
    if (bytes > most_bytes_ahead) break;
    const std::string index = start_.get(load.operands[0]);
    keep(id, source.let("auto", format("run{}", id), "load_run<{}>(b{} + {}, {})", width, load.slot,
                        index, count_) +
                 ".at");
  }
}

void Run::each(const std::function<void(Scope&, const std::string&)>& body) const {
  scope_.source().repeat(format("{}", width_), width_, [&](const std::string& k) {
    Scope point =
        scope_.at(axis_, format("lesser({} + {}, {} - 1)", first_, k, scope_.extent(axis_)));
    point.live = format("{} < {}", k, count_);
    for (const auto& [id, array] : kept_) point.define(id, format("{}[{}]", array, k));
    for (const auto& [id, least] : searches_) {
      const ir::Value& search = point.kernel()[id];
      point.define(id, format("count_onwards<{}, i64>(b{}, {}, {}, {})", search.right, search.slot,
                              Scope::size(search.sizes[0]), point.get(search.operands[0]), least));
    }
    body(point, k);
  });
}

void Run::store() {
  Source& source = scope_.source();
  const std::vector<ir::Effect>& effects = scope_.kernel().effects;
  const auto is_contiguous = [&](const ir::Effect& effect) { return strides_[effect.index].is(1); };
  if (width_ == 1 || !std::ranges::all_of(effects, is_contiguous)) {
    return each([](Scope& point, const std::string&) { point.store(); });
  }
  std::vector<std::string> results;
  for (const ir::Effect& effect : effects) {
    results.push_back(source.fresh("result"));
    source.line("Run<{}, {}> {};", stored_type_of(scope_.kernel().buffers[effect.buffer]), width_,
                results.back());
  }
  each([&](Scope& point, const std::string& k) {
    for (std::size_t e = 0; e < effects.size(); ++e) {
      source.line("{}.at[{}] = {};", results[e], k, point.get(effects[e].value));
    }
  });
  for (std::size_t e = 0; e < effects.size(); ++e) {
    source.line("store_run(b{} + {}, {}, {});", effects[e].buffer, start_.get(effects[e].index),
                results[e], count_);
  }
}

}  // namespace weft::codegen::cuda
