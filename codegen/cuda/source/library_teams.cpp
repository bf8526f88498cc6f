// The device library's reductions. Where threads work together, all of the warp or the
// block must make the call.
#include "codegen/cuda/source/library.hpp"

namespace weft::codegen::cuda {

constexpr std::string_view team_library = R"cuda(
@thread_number
template <class Arguments> DEVICE i64 thread_number(const Arguments& a) {
  return (a.first_block + blockIdx.x) * 256 + threadIdx.x;
}

@Rows
// The row and column of the points that lie up to 4096 past a first, with no division for each.
struct Rows {
  i64 first_row, first_column;
  u32 length, shift, reciprocal;

  // A longer row counts as one of 4096 that ends in the same place, or else too far on to matter.
  DEVICE Rows(u64 first, u64 extent)
      : first_row(first / extent), first_column(first % extent), length(lesser(extent, 4096)),
        shift(length - lesser(extent - first_column, length)), reciprocal((1u << 31) / length + 1) {}
  DEVICE u32 passed(i32 offset) const { return __umulhi(2 * (offset + shift), reciprocal); }
  DEVICE i64 row(i32 offset) const { return first_row + passed(offset); }
  DEVICE i64 column(i32 offset) const {
    return passed(offset) == 0 ? first_column + offset : offset + shift - passed(offset) * length;
  }
};

@warp_lane
DEVICE i32 warp_lane() { return threadIdx.x % 32; }

@warp_number
DEVICE i32 warp_number() { return threadIdx.x / 32; }

@from_lane
template <class T> DEVICE T from_lane(T x, i32 lane) {
  if constexpr (sizeof(T) < 4) return T(__shfl_sync(~0u, i32(x), lane & 31));
  else return __shfl_sync(~0u, x, lane & 31);
}

@Ranked
template <class T> struct Ranked { T value; i64 position; };
template <class T> DEVICE Ranked<T> from_lane(Ranked<T> x, i32 lane) {
  return {from_lane(x.value, lane), from_lane(x.position, lane)};
}

@First
// Keeps the first of the greatest values or of the least, and NaN before either.
template <bool greatest> struct First {
  template <class T> static DEVICE bool beats(T a, T b) {
    return (greatest ? a > b : a < b) || (a != a && b == b);
  }
  template <class T> static DEVICE Ranked<T> of(Ranked<T> a, Ranked<T> b) {
    const bool b_wins =
        beats(b.value, a.value) || (!beats(a.value, b.value) && b.position < a.position);
    return {b_wins ? b.value : a.value, b_wins ? b.position : a.position};
  }
};

@join_lanes
// Joins the values of `count` neighbouring threads in a tree. Each gets the result.
template <class Join, class T> DEVICE T join_lanes(T x, i32 count) {
  #pragma unroll
  for (i32 reach = 1; reach < 32; reach *= 2) {
    if (reach < count) x = Join::of(x, from_lane(x, warp_lane() ^ reach));
  }
  return x;
}

@join_tree
template <class Join, i32 n, class T> DEVICE T join_tree(const T* leaves) {
  if constexpr (n == 1) return leaves[0];
  else return Join::of(join_tree<Join, n / 2>(leaves), join_tree<Join, n / 2>(leaves + n / 2));
}

@join_warps
// Joins a value from each of the block's warps in a tree. Every thread gets the result.
template <class Join, class T> DEVICE T join_warps(T x) {
  __shared__ T totals[8];
  if (warp_lane() == 0) totals[warp_number()] = x;
  __syncthreads();
  x = join_tree<Join, 8>(totals);
  __syncthreads();
  return x;
}

@Tree
// Joins values in a tree as they come. Each set bit of their count stands for a finished subtree.
// A tall one lies in local memory, where it can be indexed.
template <class Join, class T, i32 levels> struct Tree {
  static constexpr bool is_low = levels <= 9;
  T subtree[levels];
  u64 count;

  DEVICE Tree(T nothing) : count(0) {
    #pragma unroll (is_low ? levels : 1)
    for (i32 k = 0; k < levels; ++k) subtree[k] = nothing;
  }
  DEVICE void add(T x) {
    const u64 changed = count ^ (count + 1);
    ++count;
    #pragma unroll (is_low ? levels : 1)
    for (i32 k = 0; is_low ? k < levels : changed >> k != 0; ++k) {
      const T earlier = subtree[k];
      subtree[k] = changed >> k != 0 ? x : earlier;
      x = Join::of(earlier, x);
    }
  }
  DEVICE T total(T x) const {
    #pragma unroll (is_low ? levels : 1)
    for (i32 k = 0; k < levels; ++k) x = count >> k & 1 ? Join::of(subtree[k], x) : x;
    return x;
  }
};

@Chain
// Stands in for a tree where the grouping makes no difference.
template <class Join, class T> struct Chain {
  T sum;

  DEVICE void add(T x) { sum = Join::of(sum, x); }
  DEVICE T total(T) const { return sum; }
};

@join_parts
// A team joins up to 16 elements for each member, which lie `stride` apart, into the first.
template <class Join, i32 team, class T>
DEVICE void join_parts(T* parts, i64 stride, i64 count, T nothing) {
  const i32 first = threadIdx.x % team * 16;
  T mine[16];
  #pragma unroll
  for (i32 k = 0; k < 16; ++k) mine[k] = first + k < count ? parts[(first + k) * stride] : nothing;
  const T total = join_lanes<Join>(join_tree<Join, 16>(mine), team);
  if (first == 0) parts[0] = total;
}

@join_peers
// Joins the values of the warp's threads that have one key. True in the thread that gets them.
// A thread with nothing to join has a key of all ones.
template <class Join, class Key, class T> DEVICE bool join_peers(Key key, T& x) {
  const u32 peers = __match_any_sync(~0u, key);
  const i32 rank = __popc(peers & ((1u << warp_lane()) - 1));
  u32 later = key == ~Key(0) ? 0 : peers & ~1u << warp_lane();
  for (i32 bit = 1; __any_sync(~0u, later != 0); bit *= 2) {
    const T next = from_lane(x, __ffs(later) - 1);
    if (later != 0) x = Join::of(x, next);
    later &= ~__ballot_sync(~0u, rank & bit);
  }
  return rank == 0;
}

)cuda";

}  // namespace weft::codegen::cuda
