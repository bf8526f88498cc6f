// Applies a file's function to arguments, by building its graph on them.
#pragma once

#include "engine/export/file.hpp"
#include "engine/transforms/compile/trace.hpp"

namespace weft::exported {

/// Such as "float32[n, 4]".
std::string describe(const std::vector<std::string>& names, const ArrayType& type);

/// The free sizes of these arguments. Throws if the function does not take them.
Sizes sizes_of(const Contents& contents, const std::vector<ArrayType>& arguments);
std::vector<ArrayType> types_of(const Arrays& arrays);

bool takes(const Contents& contents, const Sizes& sizes);

/// Arguments of these sizes, which take no memory.
Arrays arguments_at(const Contents& contents, const Sizes& sizes, int place);

/// Where a function of these runs.
int place_of(const Arrays& arguments);

/// The results, as a pending graph. `constants` are the file's, at the arguments' place.
Arrays build(const Contents& contents, const Arrays& constants, const Arrays& arguments);

/// The form in which compiled functions take `f`, and its trace in that form.
detail::FlatFunction flattened(const Function& f);
transforms::Trace trace_of(const Function& f, const Arrays& arguments);

/// What `f`, which calls `build`, gives at these sizes. A length that depends on data is its most.
std::vector<ArrayType> result_types(const Contents& contents, const Function& f,
                                    const Sizes& sizes);

}  // namespace weft::exported
