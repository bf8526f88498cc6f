// Finds the forms of a function over its free sizes, by tracing it at many of them.
//
// A size is a plain integer to the function, so how its graph depends on one can only be observed.
// The sizes are cut into boxes, in each of which every trace has one structure, and numbers that
// formulas give exactly.
#pragma once

#include "engine/export/file.hpp"

namespace weft::exported {

/// Fills in the pieces, the constants and the number of results, for `contents` that has its names
/// and arguments. What `f` throws at the example's sizes is thrown from here.
void survey(Contents& contents, const Function& f, const Box& all, const Sizes& example, int place);

}  // namespace weft::exported
