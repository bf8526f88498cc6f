// Splitting an array, joining it, and moving its rows between ranks.
#include <algorithm>

#include "sharded/collectives.hpp"

namespace weft::sharded {
namespace {

/// For each rank, how many of its rows are among these.
std::vector<Message> overlaps(const Partition& partition, Rows rows) {
  std::vector<std::int64_t> counts;
  for (int rank = 0; rank + 1 < std::ssize(partition.offsets); ++rank) {
    const Rows other = rows_of(partition, rank);
    counts.push_back(std::min(rows.end, other.end) - std::max(rows.begin, other.begin));
  }
  return messages_of(counts);
}

void require_rows(const char* operation, const Shape& shape, const Partition& partition) {
  if (!shape.empty() && shape[0] == partition.offsets.back()) return;
  fail<ShapeError>(operation, "an array of shape {} cannot be split as {} rows are", shape,
                   partition.offsets.back());
}

}  // namespace

Sharded shard(const Partition& partition, const Array& whole) {
  const Group& group = Group::of(partition);
  group.agree("shard", [&](Terms& terms) {
    terms.add_whole(whole);
    describe(terms, group, partition);
    require_rows("shard", whole.shape(), partition);
  });
  const Rows own = rows_of(partition, group.rank);
  return {as_own("shard", group, whole)[slice(own.begin, own.end)], partition};
}

Sharded shard(MPI_Comm communicator, const Array& whole) {
  return shard(even_partition(Group::of(communicator), whole.ndim() > 0 ? whole.shape(0) : 0),
               whole);
}

Array all_gather(const Sharded& x) {
  return gather_rows("all_gather", checked_group("all_gather", x), x);
}

Sharded redistribute(const Sharded& x, const Partition& partition) {
  const Group& group = Group::of(x.partition);
  group.agree("redistribute", [&](Terms& terms) {
    describe(terms, group, x);
    describe(terms, group, partition);
    require_rows("redistribute", x.shape(), partition);
  });
  if (x.partition == partition) return x;
  const Route route{overlaps(partition, rows_of(x.partition, group.rank)),
                    overlaps(x.partition, rows_of(partition, group.rank))};
  return {exchange("redistribute", group, route, x.local), partition};
}

Sharded rebalance(const Sharded& x) {
  const Group& group = checked_group("rebalance", x);
  return redistribute(x, even_partition(group, x.partition.offsets.back()));
}

}  // namespace weft::sharded
