// The device library's stable sorts. A `Key` has a type `Word`, an unsigned integer that holds an
// element's bits, and a function `rank`, which gives a word that is in the order wanted.
#include "codegen/cuda/source/library.hpp"

namespace weft::codegen::cuda {

constexpr std::string_view sort_library = R"cuda(
@sort_rows
// A block sorts as many rows as fit in 2048 cells, with 2^bits cells for each, in a bitonic network.
// Every comparison puts the lesser first, so the cells past a row's end can be left out.
template <class Key, bool gives_positions, class Word, class Result>
DEVICE void sort_rows(const Word* input, Result* output, i64 rows, i32 length, i32 bits) {
  __shared__ Word ranks[2048];
  __shared__ u16 origins[2048];
  const i64 first_row = i64(blockIdx.x) << (11 - bits);
  const i32 cells = lesser(rows - first_row, 2048 >> bits) << bits, mask = (1 << bits) - 1;
  input += first_row * length;
  output += first_row * length;
  #pragma unroll 4
  for (i32 cell = threadIdx.x; cell < cells; cell += 256) {
    ranks[cell] = Key::rank(input[(cell >> bits) * length + least(cell & mask, length - 1)]);
    origins[cell] = cell & mask;
  }
  for (i32 sorted = 1; sorted < length; sorted *= 2) {
    for (i32 reach = sorted; reach > 0; reach /= 2) {
      __syncthreads();
      for (i32 pair = threadIdx.x; pair < cells / 2; pair += 256) {
        const i32 low = pair + (pair & -reach), high = low ^ (reach == sorted ? 2 * reach - 1 : reach);
        const Word x = ranks[low], y = ranks[high];
        const u16 from_x = origins[low], from_y = origins[high];
        if ((high & mask) < length && (y < x || (y == x && from_y < from_x))) {
          ranks[low] = y, ranks[high] = x;
          origins[low] = from_y, origins[high] = from_x;
        }
      }
    }
  }
  __syncthreads();
  for (i32 cell = threadIdx.x; cell < cells; cell += 256) {
    const i32 start = (cell >> bits) * length;
    if ((cell & mask) >= length) continue;
    output[start + (cell & mask)] = gives_positions ? origins[cell] : input[start + origins[cell]];
  }
}

@Radix
// The state of a radix sort, which takes a byte of the ranks in each pass. It starts as zeros: a
// ticket counter for each pass, the count of each digit for each row and pass, and for each tile a
// notice of each digit.
template <class Key> struct Radix {
  using Word = typename Key::Word;
  static constexpr i32 n = 16, tile = 256 * n, tiles_counted = 8;
  u64* state;
  i64 rows, length;
  i32 passes;

  static DEVICE u32 digit(Word x, i32 pass) { return Key::rank(x) >> 8 * pass & 255; }
  DEVICE u64* counts(i64 row, i32 pass) const { return state + 8 + (row * passes + pass) * 256; }
  DEVICE u64* notices(i64 row, i64 number) const {
    return counts(rows, 0) + (number * rows + row) * 256;
  }
};

@count_digits
template <class Key, class Word> DEVICE void count_digits(const Radix<Key>& sort, const Word* keys) {
  constexpr i32 n = Radix<Key>::n, tile = Radix<Key>::tile, piece = Radix<Key>::tiles_counted * tile;
  __shared__ u32 counts[sizeof(Word)][256];
  const i64 row = blockIdx.x % u32(sort.rows), first = i64(blockIdx.x / u32(sort.rows)) * piece;
  const i32 count = lesser(sort.length - first, piece);
  keys += row * sort.length + first;
  for (i32 pass = 0; pass < sort.passes; ++pass) counts[pass][threadIdx.x] = 0;
  __syncthreads();
  for (i32 start = threadIdx.x; start < count; start += tile) {
    Word mine[n];
    #pragma unroll
    for (i32 k = 0; k < n; ++k) mine[k] = keys[least(start + 256 * k, count - 1)];
    #pragma unroll
    for (i32 k = 0; k < n; ++k) {
      #pragma unroll
      for (i32 pass = 0; pass < i32(sizeof(Word)); ++pass) {
        if (pass >= sort.passes || start + 256 * k >= count) break;
        atomicAdd(&counts[pass][sort.digit(mine[k], pass)], 1u);
      }
    }
  }
  __syncthreads();
  for (i32 pass = 0; pass < sort.passes; ++pass) {
    const u64 mine = counts[pass][threadIdx.x];
    if (mine != 0) atomicAdd(sort.counts(row, pass) + threadIdx.x, mine);
  }
}

@lanes_with_byte
// Quicker than the instruction for it, whose time grows with the number of different values.
DEVICE u32 lanes_with_byte(u32 byte) {
  u32 peers = ~0u;
  #pragma unroll
  for (i32 bit = 0; bit < 8; ++bit) {
    const bool is_set = byte >> bit & 1;
    const u32 votes = __ballot_sync(~0u, is_set);
    peers &= is_set ? votes : ~votes;
  }
  return peers;
}

@DigitNotice
// A count, under a tag that says of which pass it is and whether it is a running total.
struct DigitNotice {
  static DEVICE void post(volatile u64* notice, i32 pass, bool is_running, u64 count) {
    *notice = u64(2 * pass + 2 + is_running) << 56 | count;
  }
  // Adds up the notices of `tiles` earlier tiles, which lie `stride` apart.
  static DEVICE u64 sum_before(const volatile u64* notice, i64 stride, i32 tiles, i32 pass) {
    constexpr i32 ahead = 4;
    for (u64 sum = 0;; __nanosleep(20)) {
      u64 seen[ahead];
      #pragma unroll
      for (i32 k = 0; k < ahead; ++k) seen[k] = k < tiles ? notice[-(k + 1) * stride] : 0;
      #pragma unroll
      for (i32 k = 0; k < ahead; ++k) {
        if (i32(seen[k] >> 57) != pass + 1) break;
        sum += seen[k] << 8 >> 8;
        if (seen[k] >> 56 & 1) return sum;
        notice -= stride, --tiles;
      }
    }
  }
};

@sort_by_digit
// One pass, in which a block takes a tile. It sorts that in shared memory, and each thread looks
// back for the place of one digit. Null `items` stand for the positions, and null `new_keys` for
// keys that are not wanted.
template <bool has_items, class Key, class Word>
DEVICE void sort_by_digit(const Radix<Key>& sort, i32 pass, const Word* keys, Word* new_keys,
                          const i64* items, i64* new_items) {
  constexpr i32 n = Radix<Key>::n, tile = Radix<Key>::tile;
  __shared__ Word cells[tile];
  __shared__ u16 origins[has_items ? tile : 1], counts[8][256];
  __shared__ i64 shifts[256];
  #pragma unroll
  for (i32 warp = 0; warp < 8; ++warp) counts[warp][threadIdx.x] = 0;
  const u32 block = take_ticket((u32*)(sort.state + pass));
  const i32 row = block % u32(sort.rows), number = block / u32(sort.rows);
  const i64 first = i64(number) * tile, start = row * sort.length;
  const i32 count = lesser(sort.length - first, tile), mine = warp_number() * 32 * n + warp_lane();
  keys += start + first;

  // What lies past the end takes the last digit, and so stays at the end.
  Word words[n];
  u32 places[n];
  #pragma unroll
  for (i32 k = 0; k < n; ++k) words[k] = keys[least(mine + 32 * k, count - 1)];
  #pragma unroll
  for (i32 k = 0; k < n; ++k) {
    const u32 digit = mine + 32 * k < count ? sort.digit(words[k], pass) : 255;
    const u32 peers = lanes_with_byte(digit), before = counts[warp_number()][digit];
    const u32 earlier = __popc(peers & ((1u << warp_lane()) - 1));
    __syncwarp();
    if (earlier == 0) counts[warp_number()][digit] = before + __popc(peers);
    __syncwarp();
    places[k] = (before + earlier) << 8 | digit;
  }
  __syncthreads();

  u32 total = 0, all = 0;
  #pragma unroll
  for (i32 warp = 0; warp < 8; ++warp) total += counts[warp][threadIdx.x];
  u64* const notice = sort.notices(row, number) + threadIdx.x;
  if (number > 0) DigitNotice::post(notice, pass, false, total);
  const u32 lower = count_earlier(total, all);
  #pragma unroll
  for (u32 warp = 0, next = lower; warp < 8; ++warp) {
    const u32 own = counts[warp][threadIdx.x];
    counts[warp][threadIdx.x] = next;
    next += own;
  }
  __syncthreads();
  #pragma unroll
  for (i32 k = 0; k < n; ++k) {
    const u32 cell = counts[warp_number()][places[k] & 255] + (places[k] >> 8);
    cells[cell] = words[k];
    if (has_items) origins[cell] = mine + 32 * k;
  }

  u64 whole_row = 0;
  const u64 before = number > 0 ? DigitNotice::sum_before(notice, 256 * sort.rows, number, pass)
                                : count_earlier(sort.counts(row, pass)[threadIdx.x], whole_row);
  DigitNotice::post(notice, pass, true, before + total);
  shifts[threadIdx.x] = start + before - lower;
  __syncthreads();

  i64 moved[n];
  #pragma unroll
  for (i32 k = 0; k < n && has_items; ++k) {
    moved[k] = first + origins[least(threadIdx.x + 256 * k, count - 1)];
    if (items != nullptr) moved[k] = items[start + moved[k]];
  }
  #pragma unroll
  for (i32 k = 0; k < n; ++k) {
    const i32 cell = threadIdx.x + 256 * k;
    if (cell >= count) break;
    const i64 place = shifts[sort.digit(cells[cell], pass)] + cell;
    if (new_keys != nullptr) new_keys[place] = cells[cell];
    if (has_items) new_items[place] = moved[k];
  }
}

@start_of_run
// The first position that has the key of position k.
template <class Word> DEVICE i64 start_of_run(const Word* keys, i64 k) {
  const Word key = keys[k];
  i64 reach = 1;
  for (; reach <= k && keys[k - reach] == key; reach *= 2) k -= reach;
  for (; reach /= 2; k -= reach <= k && keys[k - reach] == key ? reach : 0) {}
  return k;
}

@join_updates
// One level of a tree, with so many branches to a node, over each element's sorted updates. Its
// leaves lie `step` apart from the element's first update on, so a segment of `step` positions has
// at most one node with work to do. The first level takes the target in, and the root writes it.
// An update is a row of `width` values, of which this thread has one.
template <class Join, i64 branches, class Word, class T>
DEVICE void join_updates(const Word* keys, const i64* order, T* values, i64 count, i64 width,
                         i64 step, i64 segment, T* target, i64 target_size) {
  const i64 last = lesser((segment + 1) * step, count) - 1, span = branches * step;
  const Word key = keys[last];
  if (key == Word(target_size)) return;
  const i64 start = start_of_run(keys, last), node = start + ((last - start) & -span);
  const auto has = [&](i64 k) { return k < count && keys[k] == key; };
  if (node < segment * step || (step > 1 && !has(node + step))) return;
  T& own = values[order[node] * width];
  T total = node == start && step == 1 ? Join::of(target[key], own) : own;
  for (i64 next = node + step; next < node + span && has(next); next += step) {
    total = Join::of(total, values[order[next] * width]);
  }
  (node == start && !has(node + span) ? target[key] : own) = total;
}

)cuda";

}  // namespace weft::codegen::cuda
