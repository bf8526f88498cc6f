#include "engine/bundles/save_bundle.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <weft/engine.hpp>

#include "codegen/build_hash.hpp"
#include "engine/backend/cpu/program.hpp"
#include "engine/backend/cuda/program.hpp"
#include "ir/kernel/print.hpp"
#include "ir/plan/precompile.hpp"
#include "runtime/cuda/nvrtc.hpp"
#include "runtime/system/cpu.hpp"
#include "runtime/system/file.hpp"

namespace weft::engine {
namespace {

CpuTarget parse_cpu(const std::string& name) {
  if (name == "native") return runtime::native_target();
  if (const std::optional<CpuTarget> target = find_cpu_target(name)) return *target;
  throw ValueError(
      fmt::format("'{}' is not a target; the targets are native, {}, and GPUs such as sm_90", name,
                  cpu_target_names));
}

std::optional<int> parse_gpu(std::string_view name) {
  if (!name.starts_with("sm_")) return {};
  int architecture = 0;
  const auto [end, error] = std::from_chars(name.begin() + 3, name.end(), architecture);
  return error == std::errc{} && end == name.end() ? std::optional(architecture) : std::nullopt;
}

runtime::cuda::NvrtcVersion nvrtc() try {
  return runtime::cuda::newest_nvrtc();
} catch (const DeviceError& error) {
  throw CompileError(fmt::format("a GPU target needs NVRTC: {}", error.what()));
}

/// The latest architecture that NVRTC knows whose cubins run on this one.
GpuTarget target_for(int architecture) {
  const auto [major, minor, known] = nvrtc();
  for (int older = architecture; older >= runtime::cuda::oldest_architecture; --older) {
    if (!runtime::cuda::cubin_runs_on(older, architecture)) continue;
    if (std::ranges::count(known, older) > 0) return {older, major};
  }
  throw ValueError(fmt::format("NVRTC {}.{} does not compile for sm_{}, only for sm_{}", major,
                               minor, architecture, fmt::join(known, ", sm_")));
}

/// The routines are there since some have kernels on a GPU, and the loops since some are compiled
/// whole.
std::vector<ir::Step> distinct_steps(std::span<const ir::Graph> graphs, bool for_gpu,
                                     std::vector<ir::Step> steps) {
  std::unordered_set<runtime::Digest> seen;
  for (ir::Graph graph : graphs) {
    graph.for_gpu = for_gpu;
    for (ir::Kernel& kernel : ir::kernels_to_precompile(graph)) {
      if (seen.insert(runtime::Digest::of(ir::print(kernel))).second)
        steps.push_back({std::move(kernel)});
    }
    for_each_step(ir::make_plan(graph, ir::Specialisation::by_shape), [&](const ir::Step& step) {
      if (!std::holds_alternative<ir::Kernel>(step.work)) steps.push_back(step);
    });
  }
  return steps;
}

}  // namespace

Targets parse_targets(const std::vector<std::string>& names) {
  if (names.empty()) throw ValueError("no target is named");
  Targets targets;
  for (const std::string& name : names) {
    targets.native = targets.native || name == "native";
    if (const std::optional<int> architecture = parse_gpu(name)) {
      targets.gpus.insert(target_for(*architecture));
    } else if (const CpuTarget cpu = parse_cpu(name); !std::ranges::count(targets.cpus, cpu)) {
      targets.cpus.push_back(cpu);
    }
  }
  return targets;
}

runtime::Bundle make_bundle(const Recorded& recorded, Targets targets, DeviceSteps steps) {
  const runtime::FloatMode mode;
  for (const int architecture : recorded.architectures) {
    if (targets.native) targets.gpus.insert(target_for(architecture));
  }
  if (!targets.cpus.empty())
    steps.cpu = distinct_steps(recorded.graphs, false, std::move(steps.cpu));
  if (!targets.gpus.empty())
    steps.gpu = distinct_steps(recorded.graphs, true, std::move(steps.gpu));
  runtime::Bundle bundle{std::string(codegen::build_hash), {}};
  for (const CpuTarget target : targets.cpus)
    bundle.targets[std::string(target.name)] = cpu::images(steps.cpu, target);
  for (const GpuTarget gpu : targets.gpus)
    bundle.targets[name_of(gpu)] = cuda::images(steps.gpu, gpu);
  return bundle;
}

std::size_t write_bundle(const std::filesystem::path& path, const Recorded& recorded,
                         const Targets& targets) {
  return runtime::naming_errors("save_bundle", path, [&] {
    runtime::DraftFile file(path);
    const runtime::Bundle bundle = make_bundle(recorded, targets);
    file.write(runtime::serialise(bundle));
    file.commit();
    std::size_t count = 0;
    for (const auto& [name, images] : bundle.targets) count += images.size();
    return count;
  });
}

}  // namespace weft::engine

void weft::cache::save_bundle(const std::filesystem::path& path,
                              const std::vector<std::string>& targets) {
  engine::write_bundle(path, engine::recorded_graphs(), engine::parse_targets(targets));
}
