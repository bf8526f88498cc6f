#include "tests/oracle/subscript.hpp"

#include <algorithm>
#include <cmath>

namespace weft::oracle {
namespace {

/// An offset that leaves any sum of offsets negative.
constexpr int64_t nowhere = -(int64_t{1} << 50);

Positions offsets_of(const Slice& slice, int64_t extent, int64_t stride) {
  const int64_t step = slice.step;
  const int64_t low = step > 0 ? 0 : -1, high = low + extent;
  const auto end = [&](std::optional<int64_t> given, int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + extent : *given, low, high) : otherwise;
  };
  const int64_t stop = end(slice.stop, step > 0 ? high : low);
  Positions offsets;
  for (int64_t k = end(slice.start, step > 0 ? low : high); (stop - k) * step > 0; k += step) {
    offsets.push_back(k * stride);
  }
  return offsets;
}

int64_t position_of(Real index, int64_t extent, Bounds bounds, bool& bad_index) {
  if (bounds == Bounds::wrap && (index < 0 || index >= extent)) index = std::fmod(index, extent);
  if (index < 0 && (bounds == Bounds::raise || bounds == Bounds::wrap)) index += extent;
  if (index >= 0 && index < extent) return static_cast<int64_t>(index);
  bad_index = bad_index || bounds == Bounds::raise;
  if (bounds == Bounds::drop) return -1;
  return index < 0 ? 0 : extent - 1;
}

std::vector<Entry> without_masks(const std::vector<Entry>& entries) {
  std::vector<Entry> result;
  for (const Entry& entry : entries) {
    const Tensor* mask = std::get_if<Tensor>(&entry);
    if (mask == nullptr || mask->dtype != bool_) {
      result.push_back(entry);
      continue;
    }
    for (int axis = 0; axis < mask->rank(); ++axis) result.emplace_back(nonzero(*mask, axis));
  }
  return result;
}

}  // namespace

Elements locate(const Extents& shape, const std::vector<Entry>& given, Bounds bounds) {
  const std::vector<Entry> entries = without_masks(given);
  Extents joint_shape;
  std::vector<int> places;  // of the arrays among the entries
  for (int k = 0; k < std::ssize(entries); ++k) {
    if (const Tensor* indices = std::get_if<Tensor>(&entries[k])) {
      joint_shape = *broadcast(joint_shape, indices->shape);
      places.push_back(k);
    }
  }
  const Extents strides = row_major_strides(shape);
  Elements result;
  Positions joint(product(joint_shape));
  std::vector<Positions> offsets;
  std::size_t axis = 0;
  for (const Entry& entry : entries) {
    if (std::holds_alternative<NewAxis>(entry)) {
      offsets.push_back({0});
      continue;
    }
    if (const Slice* slice = std::get_if<Slice>(&entry)) {
      offsets.push_back(offsets_of(*slice, shape[axis], strides[axis]));
    } else {
      const Tensor indices = broadcast_to(std::get<Tensor>(entry), joint_shape);
      for (int64_t k = 0; k < indices.size(); ++k) {
        const int64_t at = position_of(indices.values[k], shape[axis], bounds, result.bad_index);
        joint[k] += at < 0 ? nowhere : at * strides[axis];
      }
    }
    ++axis;
  }
  for (; axis < shape.size(); ++axis) offsets.push_back(progression(shape[axis], 0, strides[axis]));
  for (const Positions& list : offsets) result.shape.push_back(std::ssize(list));

  const bool adjacent = !places.empty() && places.back() - places.front() < std::ssize(places);
  const int place = adjacent ? places.front() : 0;
  offsets.insert(offsets.begin() + place, joint);
  result.shape.insert(result.shape.begin() + place, joint_shape.begin(), joint_shape.end());
  result.positions = all_sums(offsets);
  return result;
}

Tensor get(const Tensor& x, const Elements& elements) {
  Tensor result = pick(x, elements.shape, elements.positions);
  result.bad_index = elements.bad_index;
  return result;
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis) {
  std::vector<Entry> entries;
  for (int k = 0; k < x.rank(); ++k) {
    Tensor whole{int64, Extents(x.rank(), 1)};
    whole.shape[k] = x.shape[k];
    for (const int64_t position : progression(x.shape[k])) whole.values.push_back(position);
    entries.emplace_back(k == axis ? indices : whole);
  }
  return get(x, locate(x.shape, entries, Bounds::raise));
}

Tensor nonzero(const Tensor& x, int axis) {
  const Lines lines(x.shape, axis);
  Tensor result{int64};
  for (int64_t k = 0; k < x.size(); ++k) {
    const int64_t position = k / lines.inner % lines.length;
    if (x.values[k] != 0) result.values.push_back(position);
  }
  result.shape = {result.size()};
  return result;
}

}  // namespace weft::oracle
