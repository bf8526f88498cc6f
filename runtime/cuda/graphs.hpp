// CUDA graphs.
#pragma once

#include <memory>

#include "runtime/cuda/context.hpp"
#include "runtime/cuda/gpu.hpp"

namespace weft::runtime::cuda {

std::unique_ptr<GraphQueue> make_graph_queue(Gpu& gpu, Context& context);

}  // namespace weft::runtime::cuda
