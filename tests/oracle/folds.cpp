#include "tests/oracle/folds.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace weft::oracle {
namespace {

/// What the manual promises of a float32 sum, as a share of the sum of magnitudes.
constexpr Real sum_accuracy = 1e-5L;

/// A running result, and how far another order of the same values could move it.
class Total {
 public:
  /// An update in place is as the serial loop is, and so may leave the range on its way.
  Total(Binary op, DType dtype, bool in_place = false)
      : op_(op), dtype_(dtype), in_place_(in_place), value_(op == Binary::multiply ? 1 : 0) {}

  void take(Real x) {
    if (count_++ == 0) {
      value_ = x;
    } else if (!rounds()) {
      value_ = apply(op_, dtype_, value_, x);
    } else if (!std::isnan(value_)) {
      value_ = op_ == Binary::add ? value_ + x : value_ * x;
    }
    if (!is_float(dtype_) || !std::isfinite(x)) return;
    const Real size = std::abs(x);
    negative_zero_ = negative_zero_ || (x == 0 && std::signbit(x));
    whole_ = whole_ && size < 0x1p53L && size == static_cast<int64_t>(size);
    magnitude_ += size;
    if (op_ != Binary::multiply || size == 0) return;
    if (size > 1 && greatest_ < 0x1p2000L) greatest_ *= size;
    if (size < 1 && least_ > 0x1p-2000L) least_ *= size;
    int shift = 0;
    if (std::isfinite(value_)) value_ = std::frexp(value_, &shift);
    exponent_ += shift;
  }

  void write(Tensor& result, int64_t k) const {
    const Real value =
        exponent_ == 0 ? value_ : std::ldexp(value_, std::clamp<int64_t>(exponent_, -2000, 2000));
    result.values[k] = rounds() ? rounded(value, dtype_) : value;
    if (!is_float(dtype_)) return;
    const Real error = rounds() && count_ > 1 ? greatest_error(value) : 0;
    if (result.leeway.empty() && error == 0 && !(negative_zero_ && value == 0)) return;
    if (result.leeway.empty()) result.leeway.resize(result.size(), {1, 0});
    result.leeway[k] = std::isinf(error) ? Interval{-error, error}
                                         : Interval{rounded(value - error, dtype_),
                                                    rounded(value + error, dtype_)};
  }

 private:
  bool rounds() const { return is_float(dtype_) && op_ <= Binary::multiply; }

  Real greatest_error(Real value) const {
    const Format format = format_of(dtype_ == float64 ? float64 : float32);
    const Real reach = op_ == Binary::add ? magnitude_ : greatest_;
    if (in_place_ && (reach > format.greatest / 2 || least_ < 2 * format.least_normal))
      return HUGE_VALL;
    if (!std::isfinite(value) || (whole_ && reach * format.epsilon() <= 2)) return 0;
    const Real share = format.epsilon() * count_;
    if (op_ == Binary::multiply)
      return value == 0 ? 0 : share * std::abs(value) + format.spacing(0);
    return (in_place_ ? share : std::min(share, sum_accuracy)) * magnitude_;
  }

  Binary op_;
  DType dtype_;
  bool in_place_, whole_ = true, negative_zero_ = false;
  int64_t count_ = 0, exponent_ = 0;  ///< a product is `value_` times two to this
  Real value_;
  Real magnitude_ = 0, greatest_ = 1, least_ = 1;  ///< bounds on any partial sum or product
};

Tensor blank(DType dtype, const Extents& shape) {
  return {dtype, shape, std::vector<Real>(product(shape))};
}

bool sorts_before(Real a, Real b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

/// The operand with the axes moved to its end, and the shape of a reduction over them.
std::pair<Tensor, Extents> with_axes_last(const Tensor& x, const Extents& axes, bool keep) {
  Extents order, shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool joined = std::ranges::count(axes, axis) > 0;
    if (!joined) order.push_back(axis);
    if (!joined || keep) shape.push_back(joined ? 1 : x.shape[axis]);
  }
  order.insert(order.end(), axes.begin(), axes.end());
  return {transpose(x, order), shape};
}

}  // namespace

Tensor reduce(Binary op, const Tensor& x, const Extents& axes, bool keep) {
  const auto [rows, shape] = with_axes_last(x, axes, keep);
  Tensor result = blank(x.dtype, shape);
  for (int64_t row = 0; row < result.size(); ++row) {
    const int64_t length = rows.size() / result.size();
    Total total(op, x.dtype);
    for (int64_t k = 0; k < length; ++k) total.take(rows.values[row * length + k]);
    total.write(result, row);
  }
  return result;
}

Tensor scan(Binary op, const Tensor& x, int axis) {
  const Lines lines(x.shape, axis);
  Tensor result = blank(x.dtype, x.shape);
  for (int64_t line = 0; line < lines.outer * lines.inner; ++line) {
    Total total(op, x.dtype);
    for (int64_t step = 0; step < lines.length; ++step) {
      const int64_t k = lines.at(line / lines.inner, step, line % lines.inner);
      total.take(x.values[k]);
      total.write(result, k);
    }
  }
  return result;
}

Tensor find(Binary op, const Tensor& x, int axis, bool keep) {
  const auto [rows, shape] = with_axes_last(x, {axis}, keep);
  Tensor result = blank(int64, shape);
  for (int64_t row = 0; row < result.size(); ++row) {
    const Real* line = &rows.values[row * x.shape[axis]];
    int64_t best = 0;
    for (int64_t k = 1; k < x.shape[axis] && !std::isnan(line[best]); ++k) {
      const bool better = op == Binary::minimum ? line[k] < line[best] : line[k] > line[best];
      if (better || std::isnan(line[k])) best = k;
    }
    result.values[row] = best;
  }
  return result;
}

Tensor matmul(const Tensor& a, const Tensor& b) {
  const DType dtype = promote(a.dtype, b.dtype), working = detail::is_half(dtype) ? float32 : dtype;
  Tensor rows = astype(a, working), columns = astype(b, working);
  rows.shape.push_back(1);
  columns.shape.insert(columns.shape.end() - 2, 1);
  const Tensor terms = apply(Binary::multiply, rows, columns);
  Tensor result = reduce(Binary::add, terms, {terms.rank() - 2}, false);
  if (working == dtype) return result;
  result.dtype = dtype;
  for (Real& value : result.values) value = rounded(value, dtype);
  for (auto& [low, high] : result.leeway) low = rounded(low, dtype), high = rounded(high, dtype);
  return result;
}

Tensor scatter(std::optional<Binary> op, const Tensor& x, const Elements& elements,
               const Tensor& values) {
  const Tensor updates = broadcast_to(values, elements.shape);
  Tensor result{x.dtype, x.shape, x.values, {}, elements.bad_index};
  std::vector<Total> totals;
  if (op) {
    totals.assign(x.size(), Total(*op, x.dtype, true));
    for (int64_t k = 0; k < x.size(); ++k) totals[k].take(x.values[k]);
  }
  for (int64_t k = 0; k < updates.size(); ++k) {
    const int64_t position = elements.positions[k];
    if (position < 0) continue;
    if (op) {
      totals[position].take(updates.values[k]);
    } else {
      result.values[position] = updates.values[k];
    }
  }
  for (const int64_t position : elements.positions) {
    if (op && position >= 0) totals[position].write(result, position);
  }
  return result;
}

Tensor argsort(const Tensor& x, int axis) {
  const Lines lines(x.shape, axis);
  Tensor result = blank(int64, x.shape);
  for (int64_t line = 0; line < lines.outer * lines.inner; ++line) {
    const int64_t first = lines.at(line / lines.inner, 0, line % lines.inner);
    Positions order = progression(lines.length);
    std::ranges::stable_sort(order, sorts_before,
                             [&](int64_t step) { return x.values[first + step * lines.inner]; });
    for (int64_t step = 0; step < lines.length; ++step) {
      result.values[first + step * lines.inner] = order[step];
    }
  }
  return result;
}

Tensor sort(const Tensor& x, int axis) { return take_along_axis(x, argsort(x, axis), axis); }

Tensor searchsorted(const Tensor& sorted, const Tensor& needles, bool right) {
  Tensor result{int64, needles.shape};
  for (const Real needle : needles.values) {
    const auto place = right ? std::ranges::upper_bound(sorted.values, needle, sorts_before)
                             : std::ranges::lower_bound(sorted.values, needle, sorts_before);
    result.values.push_back(place - sorted.values.begin());
  }
  return result;
}

}  // namespace weft::oracle
