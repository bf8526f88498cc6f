#include "sharded/partition.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace weft::sharded {

Partition even_partition(const Group& group, std::int64_t rows) {
  Partition even{group.number, {}};
  for (std::int64_t rank = 0; rank <= group.size; ++rank)
    even.offsets.push_back(rows / group.size * rank + std::min(rank, rows % group.size));
  return even;
}

Partition one_row_each(const Partition& partition) {
  Partition each{partition.communicator, {0}};
  for (int rank = 0; rank + 1 < std::ssize(partition.offsets); ++rank)
    each.offsets.push_back(each.offsets.back() + (rows_of(partition, rank).count() > 0 ? 1 : 0));
  return each;
}

Shape with_rows(const Array& x, std::int64_t rows) {
  Shape shape = x.shape();
  if (!shape.empty()) shape.data()[0] = rows;
  return shape;
}

std::int64_t row_size(const Array& x) {
  const Shape shape = with_rows(x, 1);
  return std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

void describe(Terms& terms, const Group& group, const Partition& partition) {
  const std::vector<std::int64_t>& offsets = partition.offsets;
  if (partition.communicator != group.number)
    fail<ValueError>(terms.operation.c_str(), "the arrays belong to different communicators");
  if (std::ssize(offsets) != group.size + 1 || offsets[0] != 0 ||
      !std::ranges::is_sorted(offsets)) {
    fail<ValueError>(terms.operation.c_str(),
                     "a partition over {} ranks has {} offsets, which start at 0 and never fall",
                     group.size, group.size + 1);
  }
  terms.add(partition);
}

void describe(Terms& terms, const Group& group, const Sharded& x) {
  terms.add_rows(x.local);
  describe(terms, group, x.partition);
  if (const std::int64_t rows = rows_of(x.partition, group.rank).count();
      x.local.shape(0) != rows) {
    fail<ShapeError>(terms.operation.c_str(),
                     "the local array has shape {}, but this rank holds {} rows", x.local.shape(),
                     rows);
  }
}

const Group& checked_group(const char* operation, const Sharded& x) {
  const Group& group = Group::of(x.partition);
  group.agree(operation, [&](Terms& terms) { describe(terms, group, x); });
  return group;
}

Sharded joined(const char* operation, const Group& group, const Array& rows) {
  Sharded x{rows, {group.number, std::vector<std::int64_t>(group.size + 1)}};
  group.agree(operation, [&](Terms& terms) { terms.add_rows(rows); });
  const std::int64_t count = rows.shape(0);
  std::vector<std::int64_t>& offsets = x.partition.offsets;
  check(MPI_Allgather(&count, 1, MPI_INT64_T, &offsets[1], 1, MPI_INT64_T, group.communicator));
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return x;
}

Shape Sharded::shape() const {
  return with_rows(local, partition.offsets.empty() ? 0 : partition.offsets.back());
}

std::int64_t Sharded::first_row() const { return partition.offsets.at(Group::of(partition).rank); }

Sharded from_local(MPI_Comm communicator, const Array& rows) {
  return joined("from_local", Group::of(communicator), rows);
}

Sharded eval(const Sharded& x) {
  const Group& group = Group::of(x.partition);
  group.agree("eval", [&](Terms& terms) {
    describe(terms, group, x);
    x.local.eval();
  });
  return x;
}

}  // namespace weft::sharded
