// The bundles that this process has loaded, and the targets that follow from them.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "runtime/cache/digest.hpp"
#include "runtime/cuda/gpu.hpp"
#include "target/cpu_target.hpp"

namespace weft::engine {

/// The target for new plans: the highest, up to the native one, that every loaded bundle holds. The
/// process keeps to one, since math functions round differently on each. Loads WEFT_BUNDLE first.
CpuTarget cpu_target();

/// What a cubin needs, or what a GPU and its driver offer.
struct GpuTarget {
  int architecture;  ///< 90 for sm_90
  int cuda;          ///< the major version

  auto operator<=>(const GpuTarget&) const = default;
};

/// "sm_90 (CUDA 13)"
std::string name_of(GpuTarget target);

GpuTarget target_of(const runtime::cuda::Properties& gpu);

/// The targets of the loaded bundles that this GPU can run, best first. Loads WEFT_BUNDLE first.
std::vector<GpuTarget> bundled_targets_for(GpuTarget gpu);

/// Loads a bundle if it can serve. If it cannot, and there is no compiler, that is an IOError.
void offer_bundle(std::span<const std::byte> bytes);

bool has_bundles();

/// The image under `key`, which lives as long as the process. Empty if no bundle holds it.
std::span<const std::byte> find_in_bundles(const runtime::Digest& key);

}  // namespace weft::engine
