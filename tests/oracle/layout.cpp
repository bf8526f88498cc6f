#include "tests/oracle/layout.hpp"

#include <algorithm>
#include <utility>

namespace weft::oracle {
namespace {

int64_t modulo(int64_t a, int64_t b) { return (a % b + b) % b; }

int64_t from_start(Real position, int64_t extent) {
  return static_cast<int64_t>(position < 0 ? position + extent : position);
}

int64_t padded_source(int64_t k, int64_t extent, Padding mode) {
  switch (mode) {
    case Padding::constant: return k < extent ? k : -1;
    case Padding::edge: return std::clamp<int64_t>(k, 0, extent - 1);
    case Padding::wrap: return modulo(k, extent);
    default: break;
  }
  if (extent == 1) return 0;
  const int64_t phase = modulo(k, 2 * (extent - 1));
  return phase < extent ? phase : 2 * (extent - 1) - phase;
}

}  // namespace

Positions progression(int64_t count, int64_t start, int64_t step) {
  Positions result(count);
  for (int64_t k = 0; k < count; ++k) result[k] = start + k * step;
  return result;
}

Positions all_sums(const std::vector<Positions>& offsets) {
  if (std::ranges::any_of(offsets, &Positions::empty)) return {};
  Positions sums{0};
  for (const Positions& list : offsets) {
    Positions longer;
    longer.reserve(sums.size() * list.size());
    for (const int64_t sum : sums) {
      for (const int64_t offset : list) longer.push_back(sum + offset);
    }
    sums = std::move(longer);
  }
  return sums;
}

Extents row_major_strides(const Extents& shape) {
  Extents strides;
  for (int axis = 0; axis < std::ssize(shape); ++axis) strides.push_back(Lines(shape, axis).inner);
  return strides;
}

Positions strided(const Extents& shape, const Extents& strides) {
  std::vector<Positions> offsets;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    offsets.push_back(progression(shape[axis], 0, strides[axis]));
  }
  return all_sums(offsets);
}

std::optional<Extents> broadcast(const Extents& a, const Extents& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Extents result = a;
  for (std::size_t k = 0; k < b.size(); ++k) {
    int64_t& extent = result[a.size() - b.size() + k];
    if (extent == 1) extent = b[k];
    if (b[k] != 1 && b[k] != extent) return {};
  }
  return result;
}

Tensor pick(const Tensor& x, const Extents& shape, const Positions& positions) {
  Tensor result{x.dtype, shape};
  result.values.reserve(positions.size());
  for (const int64_t k : positions) result.values.push_back(k < 0 ? 0 : x.values[k]);
  return result;
}

Tensor along(const Tensor& x, int axis, const Positions& which, Real fill) {
  const Lines lines(x.shape, axis);
  Tensor result{x.dtype, x.shape};
  result.shape[axis] = std::ssize(which);
  result.values.reserve(product(result.shape));
  for (int64_t before = 0; before < lines.outer; ++before) {
    for (const int64_t step : which) {
      for (int64_t after = 0; after < lines.inner; ++after) {
        result.values.push_back(step < 0 ? fill : x.values[lines.at(before, step, after)]);
      }
    }
  }
  return result;
}

Tensor reshape(const Tensor& x, const Extents& shape) { return {x.dtype, shape, x.values}; }

Tensor transpose(const Tensor& x, const Extents& axes) {
  const Extents old_strides = row_major_strides(x.shape);
  Extents shape, strides;
  for (const int64_t axis : axes) {
    shape.push_back(x.shape[axis]);
    strides.push_back(old_strides[axis]);
  }
  return pick(x, shape, strided(shape, strides));
}

Tensor broadcast_to(const Tensor& x, const Extents& shape) {
  if (shape == x.shape) return reshape(x, shape);
  Extents strides = row_major_strides(x.shape);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), shape.size() - strides.size(), 0);
  return pick(x, shape, strided(shape, strides));
}

Tensor concatenate(const std::vector<const Tensor*>& pieces, int axis) {
  Tensor result{pieces[0]->dtype, pieces[0]->shape};
  result.shape[axis] = 0;
  for (const Tensor* piece : pieces) result.shape[axis] += piece->shape[axis];
  const Lines lines(result.shape, axis);
  for (int64_t before = 0; before < lines.outer; ++before) {
    for (const Tensor* piece : pieces) {
      const int64_t count = piece->shape[axis] * lines.inner;
      const auto first = piece->values.begin() + before * count;
      result.values.insert(result.values.end(), first, first + count);
    }
  }
  return result;
}

Tensor roll(const Tensor& x, int64_t shift, int axis) {
  Positions which = progression(x.shape[axis], -shift);
  for (int64_t& k : which) k = modulo(k, x.shape[axis]);
  return along(x, axis, which);
}

Tensor tile(const Tensor& x, const Extents& repeats) {
  Tensor result = reshape(x, x.shape);
  for (int axis = 0; axis < x.rank(); ++axis) {
    result = along(result, axis, strided({repeats[axis], x.shape[axis]}, {0, 1}));
  }
  return result;
}

Tensor tril(const Tensor& x, int64_t diagonal) {
  const int64_t rows = x.shape[x.rank() - 2], columns = x.shape.back();
  Tensor result = reshape(x, x.shape);
  for (int64_t k = 0; k < x.size(); ++k) {
    if (k % columns - k / columns % rows > diagonal) result.values[k] = 0;
  }
  return result;
}

Tensor pad(const Tensor& x, int axis, int64_t before, int64_t after, Padding mode, Real fill) {
  Positions which = progression(before + x.shape[axis] + after, -before);
  for (int64_t& k : which) k = padded_source(k, x.shape[axis], mode);
  return along(x, axis, which, fill);
}

Tensor insert(const Tensor& x, const Tensor& positions, const Tensor& slices, int axis) {
  const int64_t extent = x.shape[axis];
  std::vector<Positions> ahead_of(extent + 1);
  for (int64_t k = 0; k < positions.size(); ++k) {
    ahead_of[from_start(positions.values[k], extent)].push_back(extent + k);
  }
  Positions which;
  for (int64_t k = 0; k <= extent; ++k) {
    which.insert(which.end(), ahead_of[k].begin(), ahead_of[k].end());
    if (k < extent) which.push_back(k);
  }
  return along(concatenate({&x, &slices}, axis), axis, which);
}

Tensor erase(const Tensor& x, const Tensor& positions, int axis) {
  Positions which = progression(x.shape[axis]);
  for (const Real position : positions.values) which[from_start(position, x.shape[axis])] = -1;
  std::erase(which, -1);
  return along(x, axis, which);
}

Tensor repeat(const Tensor& x, const Tensor& counts, int axis) {
  const Tensor each = broadcast_to(counts, {x.shape[axis]});
  Positions which;
  for (int64_t k = 0; k < each.size(); ++k) which.insert(which.end(), bits_of(each.values[k]), k);
  return along(x, axis, which);
}

Tensor with_length(const Tensor& x, int axis, int64_t length) {
  Positions which = progression(x.shape[axis]);
  which.resize(length, -1);
  return along(x, axis, which);
}

}  // namespace weft::oracle
