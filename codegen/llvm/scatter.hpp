// Scatters, in each of the ways that threads can share a target (see Sharing).
#pragma once

#include "codegen/llvm/frame.hpp"

namespace weft::codegen {

/// Applies a task's updates: to the target, or to its chunk's copy of it.
void emit_scatter(Frame& frame);

/// Joins the chunks' copies to the target.
void emit_chunk_merge(Frame& frame);

}  // namespace weft::codegen
