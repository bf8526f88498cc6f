// Fetching the rows round each rank's own. Every rank can work out what each other one needs.
#include <algorithm>
#include <array>
#include <memory>
#include <numeric>
#include <optional>
#include <ranges>
#include <tuple>

#include <weft/creation.hpp>

#include "sharded/collectives.hpp"

namespace weft::sharded {
namespace {

/// Each rank looks at every row of every rank's halo.
constexpr std::int64_t most_halo_rows = 1 << 20;

/// What lies beyond one end of the whole array.
struct Border {
  Border(const weft::detail::PadSide& side, Pad usual_mode, const Operand& usual_value)
      : width(side.width),
        mode(side.mode.value_or(usual_mode)),
        value(weft::detail::as_array(side.value.value_or(usual_value))) {}

  /// The row of `n` that stands at a position outside them, unless a constant does.
  std::optional<std::int64_t> source(std::int64_t position, std::int64_t n) const {
    const auto within = [&](std::int64_t period) { return (position % period + period) % period; };
    switch (mode) {
      case Pad::constant: break;
      case Pad::edge: return std::clamp<std::int64_t>(position, 0, n - 1);
      case Pad::wrap: return within(n);
      case Pad::reflect:
        return n == 1 ? 0 : std::min(within(2 * n - 2), 2 * n - 2 - within(2 * n - 2));
      case Pad::symmetric: return std::min(within(2 * n), 2 * n - 1 - within(2 * n));
    }
    return {};
  }

  std::int64_t width;
  Pad mode;
  Array value;
};
using Borders = std::array<Border, 2>;

/// For each side of a rank's rows, the rows of the whole array that stand there. Constants fill the
/// far end of a side.
std::array<std::vector<std::int64_t>, 2> wanted_by(int rank, const Partition& partition,
                                                   const Borders& borders) {
  const Rows own = rows_of(partition, rank);
  const std::int64_t n = partition.offsets.back();
  std::array<std::vector<std::int64_t>, 2> wanted;
  for (int side = 0; side < 2 && own.count() > 0; ++side) {
    const std::int64_t first = side == 0 ? own.begin - borders[0].width : own.end;
    for (std::int64_t position = first; position < first + borders[side].width; ++position) {
      const std::optional row =
          position >= 0 && position < n ? position : borders[side].source(position, n);
      if (row) wanted[side].push_back(*row);
    }
  }
  return wanted;
}

struct HaloPlan {
  HaloPlan(const Group& group, const Partition& partition, const Borders& borders) {
    const Rows own = rows_of(partition, group.rank);
    std::vector<std::int64_t> sends(group.size), receives(group.size);
    for (int rank = 0; rank < group.size; ++rank) {
      for (const std::vector<std::int64_t>& side : wanted_by(rank, partition, borders)) {
        for (const std::int64_t row : side) {
          if (row >= own.begin && row < own.end) sent.push_back(row - own.begin), ++sends[rank];
        }
      }
    }

    const auto owner = [&](std::int64_t row) {
      return std::ranges::upper_bound(partition.offsets, row) - partition.offsets.begin() - 1;
    };
    places = wanted_by(group.rank, partition, borders);
    for (const std::vector<std::int64_t>& side : places) {
      for (const std::int64_t row : side) ++receives[owner(row)];
    }
    route = {messages_of(sends), messages_of(receives)};
    std::exclusive_scan(receives.begin(), receives.end(), receives.begin(), std::int64_t{0});
    for (std::vector<std::int64_t>& side : places) {
      for (std::int64_t& row : side) row = receives[owner(row)]++;
    }
  }

  Route route;
  std::vector<std::int64_t> sent;                   ///< among this rank's rows
  std::array<std::vector<std::int64_t>, 2> places;  ///< of each side's rows among those that arrive
};

/// A stencil asks for the same plan at every step, and making one takes time for each rank.
std::shared_ptr<const HaloPlan> plan_for(const Group& group, const Partition& partition,
                                         const Borders& borders) {
  const std::tuple key(partition.communicator, partition.offsets, borders[0].width, borders[0].mode,
                       borders[1].width, borders[1].mode);
  thread_local std::remove_const_t<decltype(key)> last_key;
  thread_local std::shared_ptr<const HaloPlan> last;
  if (last == nullptr || key != last_key) {
    last = nullptr;
    last_key = key;
    last = std::make_shared<const HaloPlan>(group, partition, borders);
  }
  return last;
}

/// As a slice where that will do, since a stencil fuses best with one.
Array rows_at(const Array& x, const std::vector<std::int64_t>& rows) {
  const std::int64_t first = rows.empty() ? 0 : rows[0];
  if (std::ranges::equal(rows, std::views::iota(first, first + std::ssize(rows))))
    return x[slice(first, first + std::ssize(rows))];
  return x[array(rows).to(x.device())];
}

}  // namespace

Halo halo(const Sharded& x, const weft::detail::PadWidth& widths, Pad mode, const Operand& value) {
  const Group& group = Group::of(x.partition);
  Borders borders{{{widths.before, mode, value}, {widths.after, mode, value}}};
  std::shared_ptr<const HaloPlan> plan;
  Array leaving;
  group.agree("halo", [&](Terms& terms) {
    describe(terms, group, x);
    for (const Border& border : borders) {
      if (border.width < 0 || border.width > most_halo_rows)
        fail<ValueError>("halo", "a width is from 0 to {}, not {}", most_halo_rows, border.width);
      if (border.value.ndim() > 0)
        fail<ShapeError>("halo", "the value is one number, not of shape {}", border.value.shape());
      terms.add_setting(border.width);
      terms.add_setting(static_cast<int>(border.mode));
      terms.add_whole(border.value);
    }
    plan = plan_for(group, x.partition, borders);
    leaving = rows_at(x.local.eval(), plan->sent);
  });
  const Array arrived = exchange("halo", group, plan->route, leaving);
  for (Border& border : borders) border.value = as_own("halo", group, border.value);

  const auto padded = [&] {
    const auto filler = [&](int side) {
      const std::int64_t count = borders[side].width - std::ssize(plan->places[side]);
      return full(with_rows(x.local, count), borders[side].value, x.dtype()).to(x.local.device());
    };
    return concatenate({filler(0), rows_at(arrived, plan->places[0]), x.local,
                        rows_at(arrived, plan->places[1]), filler(1)});
  };
  return {group.make("halo", padded), x.partition};
}

}  // namespace weft::sharded
