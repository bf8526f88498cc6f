// What the tests of sharded arrays share. Every rank runs each case, with the same whole arrays.
#pragma once

#include <doctest/doctest.h>

#include <complex>
#include <cstdint>
#include <vector>

#include <weft/sharded.hpp>
#include <weft/weft.hpp>

namespace weft::test {

using sharded::Sharded;
using std::int64_t;

inline int rank() {
  int number = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &number);
  return number;
}

inline int ranks() {
  int count = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &count);
  return count;
}

inline bool is_last() { return rank() == ranks() - 1; }

/// What this rank has sent to others in point-to-point messages.
extern int64_t bytes_sent;

enum class Split : std::uint8_t { even, uneven, all_on_last };
inline constexpr Split splits[] = {Split::even, Split::uneven, Split::all_on_last};

/// In the uneven one, the first rank has one row, and of more than two ranks the second has none.
inline Sharded split(const Array& whole, Split how = Split::even) {
  const Sharded even = sharded::shard(MPI_COMM_WORLD, whole);
  sharded::Partition partition = even.partition;
  for (int k = 1; k < ranks(); ++k) {
    if (how == Split::all_on_last) partition.offsets[k] = 0;
    if (how == Split::uneven && k <= 2) partition.offsets[k] = std::min<int64_t>(1, whole.shape(0));
  }
  return shard(partition, whole);
}

/// Small whole numbers, whose sums are exact in any order.
inline Array numbers(const Shape& shape, DType dtype = float64, int seed = 0) {
  std::vector<int> values(zeros(shape, int8).size());
  for (int k = 0; k < std::ssize(values); ++k) values[k] = (k * k + 7 * k + 5 * seed) % 11 - 3;
  return array(values, shape, dtype);
}

inline bool same(const Array& a, const Array& b) {
  using Values = std::complex<double>;
  return a.dtype() == b.dtype() && a.shape() == b.shape() &&
         a.to_vector<Values>() == b.to_vector<Values>();
}
inline bool same(const Sharded& a, const Array& b) { return same(all_gather(a), b); }

}  // namespace weft::test
