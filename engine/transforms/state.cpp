// Arguments and results in a row.
#include <weft/state.hpp>

#include "engine/graph/access.hpp"
#include "engine/graph/fail.hpp"

namespace weft::detail {

Array Flat::take_array() {
  Operand& leaf = leaves[next_leaf_++];
  return Access::number(leaf) != nullptr ? as_array(leaf) : Access::take_array(std::move(leaf));
}

Arrays Flat::arrays() const {
  Arrays result;
  result.reserve(leaves.size());
  for (const Operand& leaf : leaves) result.push_back(as_array(leaf));
  return result;
}

void Flat::require_same_partitions(const char* operation, const Flat& direction) const {
  if (direction.partitions != partitions) {
    ops::fail<ShapeError>(operation,
                          "a direction has another partition than its array; use redistribute");
  }
}

Flat Flat::with(Arrays others) const {
  Flat result;
  result.leaves.assign(std::move_iterator(others.begin()), std::move_iterator(others.end()));
  result.layout = layout;
  return result;
}

}  // namespace weft::detail
