// Reading and checking partitions.
#pragma once

#include <cstdint>

#include "sharded/group.hpp"

namespace weft::sharded {

/// From one row up to another.
struct Rows {
  std::int64_t count() const { return end - begin; }

  std::int64_t begin, end;
};

inline Rows rows_of(const Partition& partition, int rank) {
  return {partition.offsets[rank], partition.offsets[rank + 1]};
}

Partition even_partition(const Group& group, std::int64_t rows);

/// One row for each rank that has any.
Partition one_row_each(const Partition& partition);

/// The shape of `x`, with so many rows.
Shape with_rows(const Array& x, std::int64_t rows);

/// Each row's number of elements.
std::int64_t row_size(const Array& x);

/// These check their argument, which the program may have put together, and add it to the terms.
void describe(Terms& terms, const Group& group, const Partition& partition);
void describe(Terms& terms, const Group& group, const Sharded& x);

/// The group of `x`, whose ranks have agreed on it.
const Group& checked_group(const char* operation, const Sharded& x);

/// From each rank's number of rows. Collective.
Sharded joined(const char* operation, const Group& group, const Array& rows);

}  // namespace weft::sharded
