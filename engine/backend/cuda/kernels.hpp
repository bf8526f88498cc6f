// Finds the modules for a plan's steps: on the GPU already, else in a bundle, else on disk, else
// from NVRTC.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "codegen/cuda/generate.hpp"
#include "engine/backend/loaded_bundles.hpp"
#include "ir/plan/plan.hpp"
#include "runtime/cache/bundle.hpp"
#include "runtime/cuda/gpu.hpp"

namespace weft::engine {

using SharedModule = std::shared_ptr<const runtime::cuda::Module>;

struct LoadedModules {
  std::vector<SharedModule> modules;  ///< for each step; null for a matrix product
  runtime::Digest identity;           ///< of them all together
};

/// Throws a CompileError or a DeviceError.
LoadedModules load_cuda_kernels(std::span<const ir::Step> steps, int device,
                                codegen::cuda::Options options);

/// The cubins for a bundle, with and without `set_deterministic`. They need no GPU.
runtime::Bundle::Images cuda_images(std::span<const ir::Step> steps, GpuTarget target);

}  // namespace weft::engine
