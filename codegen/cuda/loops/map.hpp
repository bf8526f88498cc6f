// The pass that does a kernel's stores, if it has no scan to run.
#pragma once

#include "codegen/cuda/launch/launches.hpp"
#include "codegen/cuda/launch/pass.hpp"
#include "codegen/cuda/source/source.hpp"

namespace weft::codegen::cuda {

void write_map(const Pass& pass, Source& source);
void launch_map(const Pass& pass, Launches& launches);

}  // namespace weft::codegen::cuda
