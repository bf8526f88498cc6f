// The pass that applies the updates of a scatter.
#pragma once

#include "codegen/cuda/launch/launches.hpp"
#include "codegen/cuda/launch/pass.hpp"
#include "codegen/cuda/source/source.hpp"

namespace weft::codegen::cuda {

void write_scatter(const Pass& pass, Source& source);
void launch_scatter(const Pass& pass, Launches& launches);

}  // namespace weft::codegen::cuda
