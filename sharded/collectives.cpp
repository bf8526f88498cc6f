#include "sharded/collectives.hpp"

#include <array>
#include <cmath>

#include <weft/creation.hpp>
#include <weft/interpreter.hpp>
#include <weft/reductions.hpp>

namespace weft::sharded {
namespace {

using weft::detail::call_linear;

/// Past this, each rank joins only a share of the elements.
constexpr std::int64_t most_gathered_bytes = 1 << 16;

/// Else a common array has gone into the ranks' own work unseen, and its shares cannot be told from
/// what is common. Different processors may round differently, so half of the digits are compared.
void require_common_cotangent(const char* operation, const Group& group, const Array& g) {
  std::array<double, 3> most{};
  group.agree(operation, [&](Terms& /*terms*/) {
    const Array parts = (g.real().astype(float64) + g.imag().astype(float64) * 0.7).flatten();
    const Array weights = 2 + cos(arange(parts.size(), float64).to(g.device()));
    const Array mixture = (parts * weights).sum();
    stack({mixture, -mixture, abs(parts).sum()}).copy_to(most);
  });
  // Not every MPI agrees with itself on the greater of a number and NaN.
  if (!std::isfinite(most[2])) most.fill(INFINITY);
  check(MPI_Allreduce(MPI_IN_PLACE, most.data(), most.size(), MPI_DOUBLE, MPI_MAX,
                      group.communicator));
  if (most[0] + most[1] > std::sqrt(finfo(g.dtype()).eps) * most[2]) {
    fail<ValueError>(
        operation,
        "the ranks have used its result in different ways, so it has no gradient. Combine "
        "it with sharded arrays by map or an operator, not through `local`");
  }
}

std::function<bool(bool)> anywhere_in(const char* operation, const Group& group) {
  return [operation, &group](bool flag) {
    return group.agree(operation, [&](Terms& terms) { terms.flag = flag; });
  };
}

}  // namespace

Array exchange(const char* operation, const Group& group, const Route& route, const Array& rows) {
  const auto along = [&](const Route& way) {
    return
        [operation, &group, way](const Array& x) { return send_along(operation, group, way, x); };
  };
  return call_linear(rows, {along(route), along(route.reversed()), anywhere_in(operation, group)});
}

Array gather_rows(const char* operation, const Group& group, const Sharded& x) {
  const auto gather = [operation, &group, partition = x.partition](const Array& rows) {
    return send_to_all(operation, group, partition, rows);
  };
  const auto own_rows = [operation, &group,
                         own = rows_of(x.partition, group.rank)](const Array& whole) {
    require_common_cotangent(operation, group, whole);
    return whole[slice(own.begin, own.end)];
  };
  return call_linear(x.local, {gather, own_rows, anywhere_in(operation, group)});
}

Array as_own(const char* operation, const Group& group, const Array& common) {
  const auto add_up = [operation, &group](const Array& share) {
    const auto add = [](const Array& parts) { return weft::sum(parts, 0); };
    return all_reduce(operation, group, {expand_dims(share, 0), even_partition(group, group.size)},
                      add);
  };
  return call_linear(common, {std::identity(), add_up, anywhere_in(operation, group)});
}

Array all_reduce(const char* operation, const Group& group, const Sharded& parts,
                 const Join& join) {
  const std::int64_t size = row_size(parts.local), count = parts.partition.offsets.back();
  if (size * itemsize(parts.dtype()) <= most_gathered_bytes / count || size < group.size)
    return join(gather_rows(operation, group, parts));

  const Partition shares = even_partition(group, size);
  const std::int64_t own = rows_of(shares, group.rank).count();
  Route route;
  for (int peer = 0; peer < group.size; ++peer) {
    if (parts.local.size() > 0) route.sends.push_back({peer, rows_of(shares, peer).count()});
    if (rows_of(parts.partition, peer).count() > 0) route.receives.push_back({peer, own});
  }
  const Array arrived = exchange(operation, group, route, parts.local.flatten());
  const Array whole = gather_rows(operation, group, {join(arrived.reshape({count, own})), shares});
  return whole.reshape(with_rows(parts.local, 1))[0];
}

}  // namespace weft::sharded
