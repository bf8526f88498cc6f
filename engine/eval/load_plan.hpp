// Finds the code for a plan, or else a plan for the code that there is.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "codegen/cpu/target.hpp"
#include "engine/backend/cuda/kernels.hpp"
#include "ir/plan/plan.hpp"
#include "runtime/system/code.hpp"
#include "runtime/system/trace.hpp"

namespace weft::engine {

/// What WEFT_SPECIALISE and WEFT_FUSE ask of new plans.
ir::Specialisation chosen_specialisation();

/// The code for each of the plan's kernels, in order. Where one can be neither found nor compiled
/// and a bundle is loaded, `plan` is replaced by its any-size form, or else by its unfused one.
/// Throws a CompileError that describes a kernel.
std::vector<std::shared_ptr<const runtime::Code>> load_plan(ir::Plan& plan, codegen::Target target);

/// The same for a GPU, with a module for each step.
std::vector<SharedModule> load_plan(ir::Plan& plan, int device, codegen::cuda::Options options);

/// What the timeline says of each step. Empty unless WEFT_TRACE is set.
std::vector<runtime::TraceEvent> trace_events(const ir::Plan& plan,
                                              std::string_view device = "cpu");

}  // namespace weft::engine
