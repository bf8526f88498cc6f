// Runs the tasks of a CPU kernel on the threads.
#pragma once

#include "codegen/cpu/partition.hpp"
#include "runtime/system/code.hpp"

namespace weft::engine {

/// Returns when all of the stage's tasks have run. `task` has all but its phase, part and box.
void run_stage(const runtime::Code& code, const codegen::Partition& partition,
               const codegen::Stage& stage, codegen::Task& task);

}  // namespace weft::engine
