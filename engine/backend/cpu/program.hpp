// The CPU's back end.
#pragma once

#include "engine/backend/program.hpp"
#include "runtime/cache/bundle.hpp"
#include "target/cpu_target.hpp"

namespace weft::engine::cpu {

/// Compiles or loads every kernel.
std::unique_ptr<const Program> load(const ir::Plan& plan, Target target);

/// Whether that would need no compiler for this step.
bool is_at_hand(const ir::Step& step, Target target);

/// The steps' code for a bundle.
runtime::Bundle::Images images(std::span<const ir::Step> steps, CpuTarget target);

}  // namespace weft::engine::cpu
