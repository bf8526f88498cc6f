// The GPU's back end.
#pragma once

#include "engine/backend/loaded_bundles.hpp"
#include "engine/backend/program.hpp"
#include "runtime/cache/bundle.hpp"

namespace weft::engine::cuda {

/// Compiles or loads every kernel.
std::unique_ptr<const Program> load(const ir::Plan& plan, Target target);

/// Whether that would need no compiler for this step.
bool is_at_hand(const ir::Step& step, Target target);

/// The steps' cubins for a bundle, with and without `set_deterministic`. They need no GPU.
runtime::Bundle::Images images(std::span<const ir::Step> steps, GpuTarget target);

}  // namespace weft::engine::cuda
