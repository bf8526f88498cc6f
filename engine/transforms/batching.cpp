#include "engine/transforms/batching.hpp"

#include <weft/layout.hpp>

#include "engine/operands/promote.hpp"
#include "engine/operands/views.hpp"
#include "engine/transforms/stage.hpp"

namespace weft::transforms {

using namespace ops;

Array Mapped::whole(std::int64_t size) const {
  if (is_mapped) return array;
  const Shape shape = stacked(size, shape_of(array));
  checked_size("vmap", shape);
  const Node& node = Handle::node(array);
  // A finished element may read what it never wrote, and take that for a position.
  if (const engine::GraphLock lock(node.locks); node.kind == ir::Primitive::empty)
    return constant(0, node.dtype, shape);
  return broadcast_to(array, shape);
}

Array Batch::aligned(std::size_t k, int rank) const {
  return operands[k].is_mapped ? padded_to_rank(operands[k].array, rank) : operands[k].array;
}

ir::Node Batch::widened() const {
  ir::Node result = form;
  result.shape.insert(result.shape.begin(), size);
  return result;
}

Array padded_to_rank(const Array& x, int rank) {
  View view(x);
  view.keep(0);
  for (int added = x.ndim() - 1; added < rank; ++added) view.repeat(1);
  for (int axis = 1; axis < x.ndim(); ++axis) view.keep(axis);
  return view.build();
}

std::vector<Mapped> one_by_one(std::int64_t size, const Arrays& like,
                               const std::function<Arrays(const Array& position)>& element) {
  Arrays rows;
  for (const Array& y : like)
    rows.push_back(primitive::unset(stacked(size, shape_of(y)), y.dtype()));
  const auto step = [&](const Array& position, const Arrays& so_far) {
    Arrays next = element(position);
    for (std::size_t k = 0; k < next.size(); ++k) next[k] = with_row(so_far[k], position, next[k]);
    return next;
  };
  std::vector<Mapped> results;
  for (Array& y : stage(exactly(size), rows, step)) results.push_back({std::move(y)});
  return results;
}

Batching::Results Batching::batch(const Batch& batch) const {
  const auto for_element = [&](const Array& counter) {
    Arrays operands;
    for (const auto& [x, is_mapped] : batch.operands)
      operands.push_back(is_mapped ? row_of(x, counter) : x);
    return primitive::results_like(batch.form, operands, batch.source.body);
  };
  Results results;
  for (Mapped& y : one_by_one(batch.size, for_element(constant(0, int64)), for_element))
    results.push_back(std::move(y));
  return results;
}

}  // namespace weft::transforms
