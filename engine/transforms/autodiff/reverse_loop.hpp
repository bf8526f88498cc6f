// Runs the steps of a loop backwards, in bounded memory.
//
// A backward step needs something of the state that its forward step started from: all of it, or
// only the few elements that were read. A forward pass records that for each step. Where that would
// take too much memory, it is done for one segment at a time, from a stack of checkpoints.
#pragma once

#include "engine/transforms/stage.hpp"

namespace weft::transforms {

/// Applies `backward` for each of the `steps` that the loop took, from the last to the first. Its
/// arguments are the counter, the state before that step, and the `carried` arrays, which it gives
/// anew.
Arrays run_backwards(const LoopParts& loop, const Array& steps, const Closure& backward,
                     Arrays carried);

}  // namespace weft::transforms
