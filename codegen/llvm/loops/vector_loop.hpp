// The one vector loop, from which every kind of kernel is made.
//
// It has an interior, in which all lanes are active and lie in one piece (see strides.hpp), and one
// masked or scalar body for tails and for any vectors that straddle two pieces.
#pragma once

#include <functional>
#include <span>

#include "codegen/llvm/loops/scope.hpp"

namespace weft::codegen {

struct VectorLoop {
  int axis;
  Span span;
  int width;
  std::span<const ir::ValueId> targets;  ///< what the body will ask for
  /// Vectors start at `span.begin` and every `width` steps after it, as folds and packed masks
  /// need. Otherwise each piece starts afresh, and no vector straddles two.
  bool anchored = true;
  /// What fills no vector runs a step at a time, in scopes without lanes.
  bool scalar_tail = false;
  /// If set, how many lanes past an aligned vector a step lies. A short vector then comes first.
  std::function<Value(Scope&)> misalignment{};
};

using Body = std::function<void(Scope&)>;

/// The rows of scratch that a loop along the axis would fill or read, to compute the targets.
std::vector<Frame::Row> cached_rows(const Scope& outer, int axis,
                                    std::span<const ir::ValueId> targets);

/// Emits `body` twice. `outer` is in no vector loop.
void emit_vector_loop(Scope& outer, const VectorLoop& loop, const Body& body);

}  // namespace weft::codegen
