// `associative_scan`, as a loop along the axis. That takes one pass, and the other axes fill the
// vectors. Only on a GPU, whose threads they may not fill, is a long axis cut into blocks.
#include <algorithm>

#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/loops.hpp>
#include <weft/print.hpp>

#include "engine/eval/loops.hpp"
#include "engine/graph/fail.hpp"
#include "engine/graph/place.hpp"
#include "engine/operands/views.hpp"
#include "engine/transforms/control/state_checks.hpp"
#include "engine/transforms/stage.hpp"

namespace weft::detail {
namespace {

using namespace ops;
using namespace transforms;

constexpr std::int64_t block_length = 64, least_gpu_lines = 1 << 15;

Arrays each(const Arrays& xs, const std::function<Array(const Array&)>& f) {
  Arrays results;
  for (const Array& x : xs) results.push_back(f(x));
  return results;
}

class Scanner {
 public:
  using Combine = std::function<Arrays(const Arrays&, const Arrays&)>;

  Scanner(Combine combine, int axis) : combine_(std::move(combine)), axis_(axis) {}

  Arrays scan(const Arrays& xs, Direction direction) const {
    const Array& x = xs[0];
    const std::int64_t length = x.shape(axis_);
    const bool on_host = engine::resolved(engine::place_of(x)) == runtime::on_host;
    if (length <= 1) return each(xs, primitive::same);
    if (on_host || length < 4 * block_length || x.size() >= least_gpu_lines * length)
      return in_blocks(xs, length, direction).second;
    const auto turned = [&](const Array& y) {
      return direction == Direction::forward ? y : flip(y, axis_);
    };
    return each(in_two_levels(each(xs, turned)), turned);
  }

 private:
  /// Scans each block of this length by itself. Gives their totals, and all their results.
  std::pair<Arrays, Arrays> in_blocks(const Arrays& xs, std::int64_t length, Direction direction,
                                      const Arrays& before = {}) const {
    const std::int64_t blocks = xs[0].shape(axis_) / length;
    const bool forward = direction == Direction::forward;
    const auto positions = [&](const Array& x, const Array& row) {
      const Array starts = primitive::iota(blocks, 0, length, x.ndim() - 1 - axis_);
      return positions_along(shape_of(x), axis_, blocks == 1 ? row : row + starts);
    };
    const auto read = [&](const Array& row) {
      return each(xs, [&](const Array& x) {
        return primitive::gather(x, positions(x, row), with_extent(x.shape(), axis_, blocks));
      });
    };
    const auto write = [&](Arrays totals, std::span<const Array> ys, const Array& row) {
      for (std::size_t k = 0; k < ys.size(); ++k)
        totals.push_back(primitive::scatter(ir::Combine::assign, ys[k], positions(ys[k], row),
                                            totals[k], shape_of(totals[k])));
      return totals;
    };
    const Array start = primitive::number(forward ? 0 : length - 1, int64);
    const Arrays unset =
        each(xs, [](const Array& x) { return primitive::unset(shape_of(x), x.dtype()); });
    const Arrays first =
        write(before.empty() ? read(start) : combine_(before, read(start)), unset, start);
    const auto count = std::ssize(xs);
    const Arrays last =
        stage(exactly(length - 1), first, [&](const Array& counter, const Arrays& state) {
          const Array row = forward ? counter + 1 : length - 2 - counter;
          return write(combine_({state.begin(), state.begin() + count}, read(row)),
                       std::span(state).last(count), row);
        });
    return {{last.begin(), last.begin() + count}, {last.begin() + count, last.end()}};
  }

  /// The first block takes what does not fill one.
  Arrays in_two_levels(const Arrays& xs) const {
    const std::int64_t length = xs[0].shape(axis_), blocks = (length - 1) / block_length,
                       head = length - blocks * block_length;
    const auto part = [&](const Arrays& all, std::int64_t start, std::int64_t count) {
      return each(all, [&](const Array& x) { return slice_axis(x, axis_, {start, count}); });
    };
    const auto joined = [&](Arrays a, const Arrays& b) {
      for (std::size_t k = 0; k < a.size(); ++k) a[k] = concatenate({a[k], b[k]}, axis_);
      return a;
    };
    const Arrays first = scan(part(xs, 0, head), Direction::forward),
                 rest = part(xs, head, length - head);
    const Arrays totals =
        joined(part(first, head - 1, 1), in_blocks(rest, block_length, Direction::forward).first);
    const Arrays before = scan(part(totals, 0, blocks), Direction::forward);
    return joined(first, in_blocks(rest, block_length, Direction::forward, before).second);
  }

  Combine combine_;
  int axis_;
};

}  // namespace

Flat stage_associative_scan(const std::function<Flat(Flat, Flat)>& combine, const Flat& xs,
                            Direction direction, int axis) {
  constexpr const char* name = "associative_scan";
  const engine::NotALoop pause;
  const Arrays inputs = xs.arrays();
  if (inputs.empty()) return xs;
  const int along = checked_axis(name, axis, inputs[0].ndim());
  for (const Array& x : inputs) {
    if (checked_axis(name, axis, x.ndim()) != along || x.shape(along) != inputs[0].shape(along))
      fail<ShapeError>(name, "shapes {} and {} differ along axis {}", inputs[0].shape(), x.shape(),
                       axis);
  }
  const auto checked = [&](const Arrays& a, const Arrays& b) {
    const Flat joined = combine(xs.with(a), xs.with(b));
    require_alike(name, xs.with(a), "in what is combined", joined, "in the result");
    return joined.arrays();
  };
  return xs.with(Scanner(checked, along).scan(inputs, direction));
}

}  // namespace weft::detail
