// Compiles recorded graphs into a bundle.
#pragma once

#include <cstddef>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "engine/backend/loaded_bundles.hpp"
#include "engine/bundles/recording.hpp"
#include "ir/plan/plan.hpp"
#include "runtime/cache/bundle.hpp"

namespace weft::engine {

struct Targets {
  std::vector<CpuTarget> cpus;
  std::set<GpuTarget> gpus;
  bool native = false;  ///< so also the GPUs that the graphs ran on
};

/// The distinct targets that the names stand for. Throws a ValueError, or a CompileError for a GPU
/// where there is no NVRTC.
Targets parse_targets(const std::vector<std::string>& names);

struct DeviceSteps {
  std::vector<ir::Step> cpu, gpu;
};

/// With the kernels of `steps` too.
runtime::Bundle make_bundle(const Recorded& recorded, Targets targets, DeviceSteps steps = {});

/// Gives the number of kernels written.
std::size_t write_bundle(const std::filesystem::path& path, const Recorded& recorded,
                         const Targets& targets);

}  // namespace weft::engine
