// The device library's reductions and scans. Where threads work together, all of the warp or the
// block must make the call.
#include "codegen/cuda/library.hpp"

namespace weft::codegen::cuda {

constexpr std::string_view team_library = R"cuda(
@thread_number
template <class Arguments> DEVICE i64 thread_number(const Arguments& a) {
  return (a.first_block + blockIdx.x) * 256 + threadIdx.x;
}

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

@scan_run
// Gives the total.
template <class Join, class T, i32 n> DEVICE T scan_run(T (&run)[n]) {
  #pragma unroll
  for (i32 k = 1; k < n; ++k) run[k] = Join::of(run[k - 1], run[k]);
  return run[n - 1];
}

@offset_run
template <class Join, class T, i32 n> DEVICE void offset_run(T (&run)[n], T before) {
  #pragma unroll
  for (i32 k = 0; k < n; ++k) run[k] = Join::of(before, run[k]);
}

@scan_warp
template <class Join, class T> DEVICE T scan_warp(T x) {
  #pragma unroll
  for (i32 reach = 1; reach < 32; reach *= 2) {
    const T earlier = from_lane(x, warp_lane() - reach);
    if (warp_lane() >= reach) x = Join::of(earlier, x);
  }
  return x;
}

@before_thread
// Each `before_` function gives the carry joined with the values of the team's earlier threads, and
// then moves the carry past the whole team. Here the team is one thread.
template <class Join, class T, class Wide> DEVICE Wide before_thread(T mine, Wide& carry) {
  const Wide before = carry;
  carry = Join::of(carry, Wide(mine));
  return before;
}

@before_in_warp
template <class Join, class T, class Wide> DEVICE Wide before_in_warp(T mine, Wide& carry) {
  const T through = scan_warp<Join>(mine), earlier = from_lane(through, warp_lane() - 1);
  const Wide before = before_thread<Join>(from_lane(through, 31), carry);
  return warp_lane() == 0 ? before : Join::of(before, Wide(earlier));
}

@before_warp
// Takes each warp's total from shared memory, which is free again on return.
template <class Join, class T, class Wide>
DEVICE Wide before_warp(const T* totals, i32 stride, Wide& carry) {
  __syncthreads();
  Wide before = carry;
  #pragma unroll
  for (i32 k = 0; k < 8; ++k) {
    if (k == warp_number()) before = carry;
    carry = Join::of(carry, Wide(totals[k * stride]));
  }
  __syncthreads();
  return before;
}

@before_in_block
// Rounds just as one warp would in eight steps.
template <class Join, class T, class Wide> DEVICE Wide before_in_block(T mine, Wide& carry) {
  __shared__ T totals[8];
  const T through = scan_warp<Join>(mine), earlier = from_lane(through, warp_lane() - 1);
  if (warp_lane() == 31) totals[warp_number()] = through;
  const Wide before = before_warp<Join>(totals, 1, carry);
  return warp_lane() == 0 ? before : Join::of(before, Wide(earlier));
}

@before_in_column
// The team is the same lane of each of the block's warps.
template <class Join, class T, class Wide> DEVICE Wide before_in_column(T mine, Wide& carry) {
  __shared__ T totals[256];
  totals[threadIdx.x] = mine;
  return before_warp<Join>(totals + warp_lane(), 32, carry);
}

@totals_to_carries
// One block replaces each tile's total by the join of those before it.
template <class Join, class T> DEVICE void totals_to_carries(T* totals, i64 tiles, T nothing) {
  T carry = nothing;
  for (i64 start = 0; start < tiles; start += 4 * 256) {
    const i64 first = start + 4 * threadIdx.x;
    T run[4];
    #pragma unroll
    for (i32 k = 0; k < 4; ++k) run[k] = first + k < tiles ? totals[first + k] : nothing;
    const T before = before_in_block<Join>(scan_run<Join>(run), carry);
    #pragma unroll
    for (i32 k = 0; k < 4; ++k) {
      if (first + k < tiles) totals[first + k] = k == 0 ? before : Join::of(before, run[k - 1]);
    }
  }
}

@take_ticket
// Numbers the blocks as they start, so that any block with a lower number is running or done.
DEVICE i64 take_ticket(u32* counter) {
  __shared__ u32 ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(counter, 1u);
  __syncthreads();
  return ticket;
}

@Notice
// What a tile tells later ones. Each word has half of a value and all of the state, so a reader
// that finds one state in both has a whole value, and no fence is needed.
struct Notice {
  enum State : u32 { blank, own_total, running_total };
  u64 words[2];

  DEVICE void post(State state, u64 bits) {
    volatile u64* const shared = words;
    shared[0] = u64(state) << 32 | u32(bits);
    shared[1] = u64(state) << 32 | bits >> 32;
  }
  DEVICE State read(u64& bits) const {
    const volatile u64* const shared = words;
    const u64 low = shared[0], high = shared[1];
    bits = high << 32 | u32(low);
    return low >> 32 == high >> 32 ? State(low >> 32) : blank;
  }
};

@look_back
// Gives the block the join of all tiles before its own. The first warp reads 32 notices at a time,
// back to the nearest that has a running total.
template <class Join, class T> DEVICE T look_back(Notice* notices, i64 tile, T total, T nothing) {
  __shared__ T result;
  if (warp_number() == 0) {
    if (warp_lane() == 0) notices[tile].post(Notice::own_total, bits_of(total));
    T before = nothing;
    u32 finished = 0;
    for (i64 other = tile - 32 + warp_lane(); finished == 0; other -= 32) {
      u64 bits = bits_of(nothing);
      Notice::State state = other < 0 ? Notice::running_total : notices[other].read(bits);
      while (__any_sync(~0u, state == Notice::blank)) {
        __nanosleep(20);
        if (state == Notice::blank) state = notices[other].read(bits);
      }
      finished = __ballot_sync(~0u, state == Notice::running_total);
      const T x = finished >> warp_lane() > 1 ? nothing : from_bits<T>(bits);
      before = Join::of(from_lane(scan_warp<Join>(x), 31), before);
    }
    if (warp_lane() == 0) {
      notices[tile].post(Notice::running_total, bits_of(Join::of(before, total)));
      result = before;
    }
  }
  __syncthreads();
  const T before = result;
  __syncthreads();
  return before;
}

@join_peers
// Joins the values of the warp's threads that have one key. True in the thread that gets them.
template <class Join, class T> DEVICE bool join_peers(u64 key, T& x) {
  const u32 peers = __match_any_sync(~0u, key);
  const i32 rank = __popc(peers & ((1u << warp_lane()) - 1));
  u32 later = peers & ~1u << warp_lane();
  for (i32 bit = 1; __any_sync(~0u, later != 0); bit *= 2) {
    const T next = from_lane(x, __ffs(later) - 1);
    if (later != 0) x = Join::of(x, next);
    later &= ~__ballot_sync(~0u, rank & bit);
  }
  return rank == 0;
}

)cuda";

}  // namespace weft::codegen::cuda
