#include "codegen/cuda/loops/points.hpp"

#include <vector>

namespace weft::codegen::cuda {

using fmt::format;

int points_per_thread(const Pass& pass) {
  // A longer kernel takes long to compile if it is unrolled.
  constexpr int most_values = 160;
  return pass.kernel.size() > most_values || !pass.all(ir::Code::reduce).empty() ? 1 : 4;
}

std::int64_t threads_in_order(const Pass& pass, std::int64_t points) {
  return ir::divide_up(points, points_per_thread(pass) * block_threads) * block_threads;
}

Points Points::in_order(const Scope& scope, std::span<const int> axes, std::string_view block) {
  Source& source = scope.source();
  const int count = points_per_thread(scope.pass());
  const std::string first = source.let("i64", "first", "{} * {}", block, count * block_threads);
  const std::string last = source.let("i32", "last", "lesser({} - {}, {}) - 1", scope.points(axes),
                                      first, count * block_threads);
  std::string rows;
  if (axes.size() > 1) {
    rows = source.let("Rows", "rows", "Rows({}, {})", first, scope.extent(axes.back()));
  }
  return {scope, count, format("{} < {}", last, count * block_threads - 1),
          [=, axes = std::vector(axes.begin(), axes.end())](Scope& point, const std::string& k) {
            const std::string wanted = format("i32(threadIdx.x) + {} * {}", k, block_threads);
            point.live = format("{} <= {}", wanted, last);
            const std::string offset =
                point.source().let("i32", "offset", "least({}, {})", wanted, last);
            if (rows.empty()) return point.enter(axes, format("{} + {}", first, offset));
            point.enter(std::span(axes).first(axes.size() - 1), format("{}.row({})", rows, offset));
            point = point.at(axes.back(), format("{}.column({})", rows, offset));
          }};
}

void Points::each(const std::function<void(Scope&, const std::string&)>& body) const {
  scope_.source().repeat(format("{}", count_), count_, [&](const std::string& k) {
    Scope point = scope_;
    place_(point, k);
    for (const auto& [id, array] : kept_) point.define(id, format("{}[{}]", array, k));
    body(point, k);
  });
}

void Points::compute(std::span<const ir::ValueId> values) {
  Source& source = scope_.source();
  Kept arrays;
  for (const ir::ValueId id : values) {
    if (kept_.contains(id) || arrays.contains(id)) continue;
    arrays[id] = source.fresh(format("all{}", id));
    source.line("{} {}[{}];", scope_.type(id), arrays[id], count_);
  }
  if (arrays.empty()) return;
  each([&](Scope& point, const std::string& k) {
    point.hoist(values);
    for (const auto& [id, array] : arrays) source.line("{}[{}] = {};", array, k, point.get(id));
  });
  // A point that does not exist reads another thread's inputs, which that may be about to
  // overwrite.
  source.line("if ({}) __syncthreads();", is_partial_);
  kept_.merge(arrays);
}

void Points::store() {
  std::vector<ir::ValueId> values;
  for (const ir::Effect& effect : scope_.kernel().effects) values.push_back(effect.value);
  compute(values);
  each([](Scope& point, const std::string&) { point.store(); });
}

}  // namespace weft::codegen::cuda
