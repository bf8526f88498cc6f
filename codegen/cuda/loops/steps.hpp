// Loop kernels: a thread for each point, which takes all its steps with its state in registers.
#pragma once

#include "codegen/cuda/launch/pass.hpp"
#include "codegen/cuda/source/source.hpp"

namespace weft::codegen::cuda {

void write_steps(const Pass& pass, Source& source);
void launch_steps(const Pass& pass, Launches& launches);

}  // namespace weft::codegen::cuda
