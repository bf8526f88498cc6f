// The pass that packs a mask, or that compacts values under a packed one.
#pragma once

#include "codegen/cuda/launch/launches.hpp"
#include "codegen/cuda/launch/pass.hpp"
#include "codegen/cuda/source/source.hpp"

namespace weft::codegen::cuda {

void write_selection(const Pass& pass, Source& source);
void launch_selection(const Pass& pass, Launches& launches);

}  // namespace weft::codegen::cuda
