// Finds the modules for CUDA sources: on the GPU already, else on disk, else from NVRTC.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/cuda/gpu.hpp"

namespace weft::engine {

using SharedModule = std::shared_ptr<const runtime::cuda::Module>;

/// The module for each source, in order. Sources may repeat. Throws CompileError or DeviceError.
std::vector<SharedModule> load_cuda_kernels(int device, std::span<const std::string> sources);

}  // namespace weft::engine
