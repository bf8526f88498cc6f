#include "engine/transforms/cotangents.hpp"

#include <utility>

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>

#include "engine/ops/promote.hpp"
#include "engine/ops/views.hpp"

namespace weft::transforms {

using namespace ops;
using ir::Combine;

namespace {

/// The adjoint of broadcasting from `shape`.
Array sum_to(const Array& x, const Shape& shape) {
  const int added = x.ndim() - static_cast<int>(shape.size());
  AxisSet leading = 0, joined = 0;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (axis < added) leading |= only(axis);
    if (x.shape(axis) > 1 && (axis < added || shape[axis - added] == 1)) joined |= only(axis);
  }
  return drop_axes(joined == 0 ? x : primitive::reduce(Combine::add, x, joined, true), leading);
}

}  // namespace

void Cotangents::add(const Array& x, const Array& amounts) {
  Array term = sum_to(astype(amounts, working_dtype(x.dtype())), shape_of(x));
  const auto [entry, fresh] = sums_.try_emplace(slot_of(x));
  entry->second = fresh ? std::move(term) : std::move(entry->second) + std::move(term);
}

void Cotangents::add_at(const Array& x, std::span<const Array> positions, const Array& amounts) {
  const DType dtype = working_dtype(x.dtype());
  const auto [entry, fresh] = sums_.try_emplace(slot_of(x));
  Array& sum = entry->second;
  if (fresh) sum = zeros_like(x, dtype);
  sum = primitive::scatter(Combine::add, sum, positions, astype(amounts, dtype), shape_of(amounts));
}

std::optional<Array> Cotangents::take(const Array& x) {
  const auto entry = sums_.extract(slot_of(x));
  if (entry.empty()) return {};
  return astype(entry.mapped(), x.dtype());
}

}  // namespace weft::transforms
