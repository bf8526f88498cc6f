// Builds a body's graph again for a whole batch, by each primitive's rule.
#pragma once

#include <weft/gradients.hpp>

#include "engine/transforms/batching.hpp"

namespace weft::transforms {

/// `inputs` are the captures and then the arguments. See Batch for `active`, and for the nodes that
/// `update_state`.
std::vector<Mapped> vectorise(const Body& body, std::span<const Mapped> inputs, std::int64_t size,
                              const std::optional<Array>& active = {},
                              const std::vector<bool>& update_state = {});

/// `f` for each slice of the arguments along their first axis, which has this size.
std::vector<Mapped> vectorise(const Function& f, const Arrays& arguments, std::int64_t size);

/// The rule for a loop.
Batching::Results vectorise_loop(const Batch& batch);

}  // namespace weft::transforms
