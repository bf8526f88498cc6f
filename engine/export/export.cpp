// Writing a function's file: its forms, its signature, and the kernels that they need.
#include <algorithm>
#include <unordered_set>

#include <fmt/ranges.h>
#include <weft/exported.hpp>

#include "engine/bundles/save_bundle.hpp"
#include "engine/export/call.hpp"
#include "engine/export/survey.hpp"
#include "engine/graph/choices.hpp"
#include "engine/graph/fail.hpp"
#include "engine/operands/shapes.hpp"
#include "ir/kernel/print.hpp"
#include "ir/plan/precompile.hpp"
#include "runtime/system/cpu.hpp"
#include "runtime/system/file.hpp"

#include "engine/operands/numbers.hpp"

namespace weft::exported {
namespace {

constexpr const char* exporting = "export_function";
/// Kernels are made for arguments up to this large.
constexpr std::int64_t most_planned_elements = std::int64_t{1} << 34;

/// Names the free axes in `contents`. Gives the sizes that they may have, and sets the example's.
Box free_axes(Contents& contents, const std::vector<FreeAxis>& axes, Sizes& example) {
  const std::vector<ArrayType> fixed = contents.arguments;
  Box all;
  for (const FreeAxis& free : axes) {
    if (free.argument < 0 || free.argument >= std::ssize(fixed))
      ops::fail<ValueError>(exporting, "a free axis is of argument {}, but there are {}",
                            free.argument, fixed.size());
    const Shape& shape = fixed[free.argument].shape;
    const int axis = ops::checked_axis(exporting, free.axis, static_cast<int>(shape.size()));
    const auto name = std::ranges::find(contents.names, free.name) - contents.names.begin();
    if (name == most_names)
      ops::fail<ValueError>(exporting, "free axes have at most {} names", most_names);
    if (name == std::ssize(contents.names)) {
      contents.names.push_back(free.name);
      example[name] = shape[axis], all.most[name] = detail::max_elements;
    }
    if (example[name] != shape[axis])
      ops::fail<ShapeError>(exporting,
                            "the examples have {} as both {} and {}; give the axes different names",
                            free.name, example[name], shape[axis]);
    if (shape[axis] < free.least || shape[axis] > free.most)
      ops::fail<ValueError>(exporting, "the example has {} = {}, which is not from {} to {}",
                            free.name, shape[axis], free.least, free.most);
    std::int64_t& extent = contents.arguments[free.argument].shape.data()[axis];
    if (extent < 0 && extent != free_extent(name))
      ops::fail<ValueError>(exporting, "axis {} of argument {} has two names", axis, free.argument);
    extent = free_extent(name);
    all.least[name] = std::max(all.least[name], free.least),
    all.most[name] = std::min(all.most[name], free.most);
  }
  return all;
}

/// A result's extent is shown as a number or a name if it is that in every form, and otherwise as
/// "?".
std::string signature_of(const Contents& contents, const Function& f, const Sizes& example) {
  std::vector<std::pair<Sizes, std::vector<ArrayType>>> seen;
  for (const auto& [box, form, refusal] : contents.pieces) {
    Sizes later = box.least;
    for (int k = 0; k < most_names; ++k) later[k] = std::min(later[k] + 1 + k, box.most[k]);
    for (const Sizes& sizes : {box.least, box.tied(later)}) {
      if (takes(contents, sizes)) seen.emplace_back(sizes, result_types(contents, f, sizes));
    }
  }
  std::vector<std::string> arguments, results;
  for (const ArrayType& type : contents.arguments)
    arguments.push_back(describe(contents.names, type));
  for (ArrayType& type : result_types(contents, f, example)) {
    for (std::size_t axis = 0; axis < type.shape.size(); ++axis) {
      std::int64_t& extent = type.shape.data()[axis];
      const auto is_always = [&](std::int64_t n) {
        return std::ranges::all_of(seen, [&](const auto& x) {
          const Shape& shape = x.second[results.size()].shape;
          return axis < shape.size() && shape[axis] == (n < 0 ? x.first[free_extent(n)] : n);
        });
      };
      for (int name = 0; extent != free_extent(most_names) && !is_always(extent); ++name)
        extent = free_extent(name);
    }
    results.push_back(describe(contents.names, type));
  }
  return fmt::format("({}) -> ({})", fmt::join(arguments, ", "), fmt::join(results, ", "));
}

/// Plans the function at enough sizes to meet each way in which it is fused.
class Planning {
 public:
  /// It adds the kernels to `steps`.
  Planning(const Contents& contents, const Function& f, bool for_gpu, std::vector<ir::Step>& steps)
      : contents_(contents), f_(f), for_gpu_(for_gpu), steps_(steps) {}

  void add_whole(const Sizes& sizes) {
    if (std::optional<ir::Graph> graph = graph_at(sizes))
      recorded.graphs.push_back(std::move(*graph));
  }

  void add(const Box& box) {
    add_whole(box.least);
    if (contents_.names.size() > 1) return add_grid(box, box.least, 0);
    std::int64_t last = box.least[0];
    for (const std::int64_t size : ladder(box, 0, 2)) bisect(std::exchange(last, size), size);
  }

  engine::Recorded recorded;

 private:
  /// The short sizes, those that equal a fixed extent, and then ever longer ones.
  std::set<std::int64_t> ladder(const Box& box, int name, std::int64_t growth) const {
    std::set<std::int64_t> sizes{box.least[name]};
    const auto add = [&](std::int64_t n) {
      if (n >= box.least[name] && n <= box.most[name]) sizes.insert(n);
    };
    for (std::int64_t n = 1; n <= 17; n += growth == 2 || n < 5 ? 1 : 4) add(n);
    for (std::int64_t n = 19; n < most_planned_elements; n = n * growth + 1) add(n);
    if (growth > 2 || recorded.graphs.empty()) return sizes;
    for (const ir::Node& node : recorded.graphs.front().nodes)
      std::ranges::for_each(node.shape, add);
    return sizes;
  }

  void add_grid(const Box& box, Sizes sizes, int name) {
    if (name == std::ssize(contents_.names)) return void(kernels_at(box.tied(sizes)));
    if (box.ties[name] != name) return add_grid(box, sizes, name + 1);
    for (const std::int64_t size : ladder(box, name, contents_.names.size() == 2 ? 7 : 40))
      sizes[name] = size, add_grid(box, sizes, name + 1);
  }

  void bisect(std::int64_t low, std::int64_t high) {
    if (kernels_at({low}) == kernels_at({high}) || high - low < 2) return;
    bisect(low, low + (high - low) / 2), bisect(low + (high - low) / 2, high);
  }

  /// Adds the kernels, and gives a digest of them.
  runtime::Digest kernels_at(const Sizes& sizes) {
    const auto [entry, is_new] = planned_.try_emplace(sizes);
    if (std::optional<ir::Graph> graph = is_new ? graph_at(sizes) : std::nullopt) {
      graph->for_gpu = for_gpu_;
      for (ir::Kernel& kernel : ir::general_kernels(std::move(*graph))) {
        const runtime::Digest digest = runtime::Digest::of(ir::print(kernel));
        entry->second.low += digest.low;
        if (seen_.insert(digest).second) steps_.push_back({std::move(kernel)});
      }
    }
    return entry->second;
  }

  std::optional<ir::Graph> graph_at(const Sizes& sizes) const try {
    if (!takes(contents_, sizes)) return {};
    const Arrays arguments = arguments_at(contents_, sizes, runtime::on_host);
    if (std::ranges::any_of(arguments,
                            [](const Array& x) { return x.size() > most_planned_elements; }))
      return {};
    return trace_of(f_, arguments).body.graph;
  } catch (const engine::TooLarge&) {
    return {};
  }

  const Contents& contents_;
  const Function& f_;
  const bool for_gpu_;
  std::vector<ir::Step>& steps_;
  std::map<Sizes, runtime::Digest> planned_;
  std::unordered_set<runtime::Digest> seen_;
};

/// With those that its products need on a machine that has no BLAS.
runtime::Bundle kernels_for(const Contents& contents, const Function& f, const Sizes& example,
                            const engine::Targets& targets, int place) {
  const runtime::FloatMode mode;
  engine::Recorded recorded;
  engine::DeviceSteps steps;
  const bool has_gpus = !targets.gpus.empty() || place != runtime::on_host;
  for (const auto blas : {engine::Choices::Blas::by_size, engine::Choices::Blas::never}) {
    const engine::ScopedChoices choices({blas});
    for (const bool for_gpu : {false, true}) {
      if (for_gpu && !has_gpus) break;
      Planning planning(contents, f, for_gpu, for_gpu ? steps.gpu : steps.cpu);
      planning.add_whole(example);
      for (const Piece& piece : contents.pieces) {
        if (piece.refusal.empty() && !contents.names.empty()) planning.add(piece.box);
      }
      if (!for_gpu)
        std::ranges::move(planning.recorded.graphs, std::back_inserter(recorded.graphs));
    }
    const auto has_calls = [](const Piece& x) {
      return x.form.find(R"("kind":"call")") != std::string::npos;
    };
    if (std::ranges::none_of(contents.pieces, has_calls)) break;
  }
  if (place != runtime::on_host)
    recorded.architectures.insert(runtime::cuda::gpu(place).properties().architecture);
  return engine::make_bundle(recorded, targets, std::move(steps));
}

}  // namespace
}  // namespace weft::exported

namespace weft {

void detail::export_arrays(const std::filesystem::path& path, const Function& f,
                           const Arrays& examples, const ExportOptions& options) {
  using namespace exported;
  const engine::Targets targets =
      options.targets.empty() ? engine::Targets() : engine::parse_targets(options.targets);
  Contents contents{.arguments = types_of(examples)};
  Sizes example{};
  const Box all = free_axes(contents, options.free_axes, example);
  const int place = place_of(examples);
  // An example that is a plain number takes the dtype of what it meets, as it would in a call.
  const Function as_called = [&](Arrays x) {
    for (std::size_t k = 0; k < x.size(); ++k) {
      if (ops::is_weak(examples[k]) && x[k].dtype() != bool_) x[k] = ops::weakly_typed(x[k]);
    }
    return f(x);
  };
  survey(contents, as_called, all, example, place);

  const Function stored = [&](const Arrays& x) { return build(contents, contents.constants, x); };
  contents.signature = signature_of(contents, stored, example);
  const std::vector bundle = runtime::serialise(
      options.targets.empty() ? runtime::Bundle()
                              : kernels_for(contents, stored, example, targets, place));
  contents.bundle = bundle;
  runtime::naming_errors(exporting, path, [&] {
    runtime::DraftFile file(path);
    file.write(serialise(contents));
    file.commit();
  });
}

}  // namespace weft
