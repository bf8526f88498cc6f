#include "engine/save_bundle.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include <fmt/core.h>
#include <weft/engine.hpp>

#include "codegen/build_hash.hpp"
#include "engine/bundles.hpp"
#include "engine/cpu_kernels.hpp"
#include "engine/io/file.hpp"
#include "engine/recording.hpp"
#include "ir/foresee.hpp"
#include "ir/print.hpp"
#include "runtime/cpu.hpp"

namespace weft {
namespace {

codegen::Target parse_target(const std::string& name) {
  if (name == "native") return engine::native_target();
  for (int level = 2; level <= 4; ++level) {
    if (name == engine::name_of({level})) return {level};
  }
  throw ValueError(fmt::format(
      "save_bundle: '{}' is {}; the targets are native, x86-64-v2, x86-64-v3 and x86-64-v4", name,
      name.starts_with("sm_") ? "a GPU, whose kernels a bundle cannot hold" : "not a target"));
}

std::vector<ir::Kernel> distinct_kernels(std::span<const ir::Graph> graphs) {
  std::vector<ir::Kernel> kernels;
  std::unordered_set<runtime::Digest> seen;
  for (const ir::Graph& graph : graphs) {
    for (ir::Kernel& kernel : ir::foresee(graph)) {
      const bool is_new = seen.insert(runtime::Digest::of(ir::print(kernel))).second;
      if (is_new) kernels.push_back(std::move(kernel));
    }
  }
  return kernels;
}

}  // namespace

std::vector<codegen::Target> engine::parse_targets(const std::vector<std::string>& names) {
  if (names.empty()) throw ValueError("save_bundle: no target is named");
  std::vector<codegen::Target> targets;
  for (const std::string& name : names) {
    const codegen::Target target = parse_target(name);
    if (std::ranges::count(targets, target) == 0) targets.push_back(target);
  }
  return targets;
}

std::size_t engine::write_bundle(const std::filesystem::path& path,
                                 std::span<const ir::Graph> graphs,
                                 std::span<const codegen::Target> targets) {
  const runtime::FloatMode mode;
  return io::naming_errors("save_bundle", path, [&] {
    io::DraftFile file(path);
    const std::vector<ir::Kernel> kernels = distinct_kernels(graphs);
    runtime::Bundle bundle{std::string(codegen::build_hash), {}};
    for (const codegen::Target target : targets) {
      bundle.targets[name_of(target)] = cpu_images(kernels, target);
    }
    file.write(runtime::serialise(bundle));
    file.commit();
    return kernels.size();
  });
}

void cache::save_bundle(const std::filesystem::path& path,
                        const std::vector<std::string>& targets) {
  engine::write_bundle(path, engine::recorded_graphs(), engine::parse_targets(targets));
}

}  // namespace weft
