// The device library's scans. All of the block must make each call, unless a part says otherwise.
#include "codegen/cuda/source/library.hpp"

namespace weft::codegen::cuda {

constexpr std::string_view scan_library = R"cuda(
@count_earlier
// Gives `carry` plus the counts of the block's earlier threads, and moves it past the whole block.
template <class T> DEVICE T count_earlier(T count, T& carry) {
  __shared__ T totals[8];
  T through = count;
  #pragma unroll
  for (i32 reach = 1; reach < 32; reach *= 2) {
    const T earlier = from_lane(through, warp_lane() - reach);
    if (warp_lane() >= reach) through += earlier;
  }
  if (warp_lane() == 31) totals[warp_number()] = through;
  __syncthreads();
  T before = carry;
  #pragma unroll
  for (i32 k = 0; k < 8; ++k) {
    if (k == warp_number()) before = carry;
    carry += totals[k];
  }
  __syncthreads();
  return before + through - count;
}

@accumulate_counts
// One block adds to each count all those before it.
DEVICE void accumulate_counts(i64* counts, i64 length) {
  constexpr i32 n = 16;
  i64 carry = 0;
  for (i64 start = 0; start < length; start += n * 256) {
    const i64 first = start + n * threadIdx.x;
    i64 run[n], total = 0;
    #pragma unroll
    for (i32 k = 0; k < n; ++k) run[k] = total += first + k < length ? counts[first + k] : 0;
    const i64 before = count_earlier(total, carry);
    #pragma unroll
    for (i32 k = 0; k < n; ++k) {
      if (first + k < length) counts[first + k] = before + run[k];
    }
  }
}

@take_ticket
// Numbers the blocks as they start, so that any block with a lower number is running or done.
DEVICE u32 take_ticket(u32* counter) {
  __shared__ u32 ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(counter, 1u);
  __syncthreads();
  return ticket;
}

@Notice
// What a tile tells later ones. Each word has half of a value and all of the state, so a reader
// that finds one state in both has a whole value, and no fence is needed.
struct alignas(16) Notice {
  enum State : u32 { blank, own_total, running_total };
  u64 low, high;

  DEVICE void post(State state, u64 bits) {
    const u64 x = u64(state) << 32 | u32(bits), y = u64(state) << 32 | bits >> 32;
#ifdef __CUDA_ARCH__
    asm volatile("st.relaxed.gpu.v2.u64 [%0], {%1, %2};" : : "l"(this), "l"(x), "l"(y));
#else
    low = x, __threadfence(), high = y;
#endif
  }
  DEVICE Notice read() const {
    Notice seen;
#ifdef __CUDA_ARCH__
    asm volatile("ld.relaxed.gpu.v2.u64 {%0, %1}, [%2];" : "=l"(seen.low), "=l"(seen.high) : "l"(this));
#else
    seen.low = low, __threadfence(), seen.high = high;
#endif
    return seen;
  }
  DEVICE State state() const { return low >> 32 == high >> 32 ? State(low >> 32) : blank; }
  DEVICE u64 bits() const { return high << 32 | u32(low); }
};

@look_back
// Gives the join of a line's earlier tiles, of which there are some. A warp calls it, with `team`
// lanes for each line. They copy totals into `window`, back to the nearest running total, and join
// them forwards from there. So the result has the same bits however far back that was.
template <class Join, class T>
DEVICE T look_back(const Notice* notices, i32 tile, i32 team, T* window, i32 room) {
  constexpr i32 ahead = 2;
  const i32 member = warp_lane() & (team - 1), leader = warp_lane() - member;
  i32 depth = 0;
  for (bool found = false; __any_sync(~0u, !found);) {
    if (!found && depth + ahead * team > room) depth = 0;
    Notice seen[ahead];
    #pragma unroll
    for (i32 k = 0; k < ahead; ++k) {
      const i32 other = tile - 1 - depth - k * team - member;
      seen[k] = found || other < 0 ? Notice{} : notices[other].read();
    }
    bool goes_on = !found;
    #pragma unroll
    for (i32 k = 0; k < ahead; ++k) {
      const u32 stops = __ballot_sync(~0u, seen[k].state() != Notice::own_total) >> leader;
      const u32 ends = __ballot_sync(~0u, seen[k].state() == Notice::running_total) >> leader;
      if (!goes_on) continue;
      const i32 plain = stops == 0 ? team : least(__ffs(stops) - 1, team);
      goes_on = plain == team;
      found = !goes_on && (ends >> plain & 1);
      if (member < plain + found) window[depth + member] = from_bits<T>(seen[k].bits());
      depth += plain + found;
    }
    if (!found) __nanosleep(20);
    __syncwarp();
  }
  T before = window[depth - 1];
  #pragma unroll 8
  for (i32 k = depth - 2; k >= 0; --k) before = Join::of(before, window[k]);
  return before;
}

@Tile
// The 256 n points that a block scans: a power of two of steps, of as many lines as that leaves.
// Lines are taken before steps, so that a tile's predecessor has started as long ago as can be.
template <i32 n, bool in_columns> struct Tile {
  static constexpr i32 bits = 12;
  static_assert(256 * n == 1 << bits);
  i32 number, count, step_bits;
  i64 first_line, first_step;

  DEVICE Tile(u32* tickets, i32 tiles, u32 groups, i32 step_bits)
      : count(tiles), step_bits(step_bits) {
    const u32 block = tiles > 1 ? take_ticket(tickets) : blockIdx.x;
    number = block / groups;
    first_line = i64(block % groups) << (bits - step_bits);
    first_step = i64(number) << step_bits;
  }
  DEVICE i32 steps() const { return 1 << step_bits; }
  DEVICE i32 lines() const { return 1 << (bits - step_bits); }
  DEVICE i32 last_line(i64 all) const { return lesser(all - first_line, lines()) - 1; }
  DEVICE i32 last_step(i64 all) const { return lesser(all - first_step, steps()) - 1; }

  // Of the thread's point k, in the order of memory.
  DEVICE i32 line(i32 k) const {
    return in_columns ? threadIdx.x & (lines() - 1) : (threadIdx.x + 256 * k) >> step_bits;
  }
  DEVICE i32 step(i32 k) const {
    return in_columns ? (threadIdx.x + 256 * k) >> (bits - step_bits)
                      : (threadIdx.x + 256 * k) & (steps() - 1);
  }

  // Where in shared memory that point lies, and the thread's point k in the order of the scan. The
  // gaps spread a warp over the banks.
  static DEVICE u32 spaced(u32 cell) { return cell + cell / 32 + (in_columns ? cell / 1024 : 0); }
  DEVICE u32 as_stored(i32 k) const {
    return in_columns ? spaced(line(k) << step_bits | step(k)) : spaced(threadIdx.x) + 264 * k;
  }
  DEVICE u32 as_scanned(i32 k) const { return spaced(threadIdx.x * n) + k; }
  static DEVICE u32* cells() {
    __shared__ u64 memory[(264 * n + 8) / 2];
    return (u32*)memory;
  }
};

@turn_tile
// Moves the items from one of the tile's orders to the other, 32 bits of each at a time.
template <bool to_scan, class Tile, class T, i32 n>
DEVICE void turn_tile(T (&items)[n], const Tile& tile) {
  #pragma unroll
  for (i32 shift = 0; shift < 8 * i32(sizeof(T)); shift += 32) {
    #pragma unroll
    for (i32 k = 0; k < n; ++k) {
      tile.cells()[to_scan ? tile.as_stored(k) : tile.as_scanned(k)] = bits_of(items[k]) >> shift;
    }
    __syncthreads();
    #pragma unroll
    for (i32 k = 0; k < n; ++k) {
      const u64 word = tile.cells()[to_scan ? tile.as_scanned(k) : tile.as_stored(k)];
      items[k] = from_bits<T>((bits_of(items[k]) & ~(0xffffffffull << shift)) | word << shift);
    }
    __syncthreads();
  }
}

@offset_items
template <class Join, class T, i32 n> DEVICE void offset_items(T (&items)[n], T before) {
  #pragma unroll
  for (i32 k = 0; k < n; ++k) items[k] = Join::of(before, items[k]);
}

@scan_items
// Scans each thread's steps in turn, then a warp's threads in Sklansky's network, then the warps in
// turn, and then the tiles in turn. Each level joins to all of a group's results the last result
// before the group. So a sum of numbers that are not negative never falls, and a 0 leaves it as it
// was, which a network that only joins totals does not give.
template <class Join, class Tile, class T, i32 n>
DEVICE void scan_items(T (&items)[n], const Tile& tile, Notice* notices, T nothing) {
  #pragma unroll
  for (i32 k = 1; k < n; ++k) {
    if (k & (tile.steps() - 1)) items[k] = Join::of(items[k - 1], items[k]);
  }
  const i32 team = tile.steps() / n, member = threadIdx.x & (team - 1);
  #pragma unroll
  for (i32 reach = 1; reach < 32; reach *= 2) {
    if (reach >= team) break;
    const T before = from_lane(items[n - 1], (warp_lane() & -reach) - 1);
    if (warp_lane() & reach) offset_items<Join>(items, before);
  }
  if (team > 32) {
    __shared__ T totals[8];
    if (warp_lane() == 31) totals[warp_number()] = items[n - 1];
    __syncthreads();
    if (member >= 32) {
      T before = totals[warp_number() - member / 32];
      for (i32 k = member / 32 - 1; k > 0; --k) before = Join::of(before, totals[warp_number() - k]);
      offset_items<Join>(items, before);
    }
  }
  if (tile.count > 1) {
    __shared__ T carries[32];
    const i32 line = threadIdx.x * n >> tile.step_bits, room = tile.steps() / 2;
    if (team - member <= 32) {
      const bool is_last = member == team - 1;
      const T total = items[n - 1];
      notices += (tile.first_line + line) * tile.count;
      T before = nothing;
      if (tile.number > 0) {
        if (is_last) notices[tile.number].post(Notice::own_total, bits_of(total));
        before = look_back<Join>(notices, tile.number, least(team, 32),
                                        (T*)tile.cells() + line * room, room);
      }
      if (is_last) {
        notices[tile.number].post(Notice::running_total, bits_of(Join::of(before, total)));
        carries[line] = before;
      }
    }
    __syncthreads();
    offset_items<Join>(items, carries[line]);
  }
}

@scan_tile
template <class Join, class Tile, class T, i32 n, class Wide>
DEVICE void scan_tile(T (&items)[n], const Tile& tile, Notice* notices, Wide nothing) {
  turn_tile<true>(items, tile);
  Wide wide[n];
  #pragma unroll
  for (i32 k = 0; k < n; ++k) wide[k] = items[k];
  scan_items<Join>(wide, tile, notices, nothing);
  #pragma unroll
  for (i32 k = 0; k < n; ++k) items[k] = wide[k];
  turn_tile<false>(items, tile);
}

)cuda";

}  // namespace weft::codegen::cuda
