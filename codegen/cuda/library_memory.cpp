// The device library's loads, stores, searches, atomic updates and sorting.
#include "codegen/cuda/library.hpp"

namespace weft::codegen::cuda {

constexpr std::string_view memory_library = R"cuda(
@Run
// Neighbouring elements. The alignment lets them move up to 128 bits at a time.
template <class T, i32 n> struct alignas(n * sizeof(T) < 16 ? n * sizeof(T) : 16) Run { T at[n]; };

@moves_whole
// Of `runs` runs of `n` elements that start `gap` apart, in an array that has `left` more.
template <i32 n, i32 runs, class T> DEVICE bool moves_whole(const T* first, i32 gap, i32 left) {
  return left >= (runs - 1) * gap + n && u64(first) % alignof(Run<T, n>) == 0;
}

@load_runs
template <i32 n, i32 runs, class T>
DEVICE Run<T, n * runs> load_runs(const T* from, i32 gap, i32 left) {
  union { Run<T, n> each[runs]; Run<T, n * runs> all; };
  if (moves_whole<n, runs>(from, gap, left)) {
    #pragma unroll
    for (i32 k = 0; k < runs; ++k) each[k] = *(const Run<T, n>*)(from + k * gap);
  } else {
    #pragma unroll
    for (i32 k = 0; k < n * runs; ++k) {
      const i32 place = k / n * gap + k % n;
      all.at[k] = place < left ? from[place] : T(0);
    }
  }
  return all;
}

@store_runs
template <i32 n, i32 runs, class T>
DEVICE void store_runs(T* to, i32 gap, i32 left, const Run<T, n * runs>& all) {
  if (moves_whole<n, runs>(to, gap, left)) {
    #pragma unroll
    for (i32 k = 0; k < runs; ++k) *(Run<T, n>*)(to + k * gap) = ((const Run<T, n>*)all.at)[k];
  } else {
    #pragma unroll
    for (i32 k = 0; k < n * runs; ++k) {
      const i32 place = k / n * gap + k % n;
      if (place < left) to[place] = all.at[k];
    }
  }
}

@checked
// A bad index becomes 0, and is reported if it is `live`.
template <class T> DEVICE i64 checked(T given, i64 wrap, i64 limit, u64* report, bool live) {
  const u64 place = u64(given) + (has_sign<T> && sign_bit(given) ? wrap : 0);
  if (place < u64(limit)) return place;
  if (live) atomicMax(report, u64(given));
  return 0;
}

@count_before
template <bool right, class T> DEVICE i64 count_before(const T* table, i64 length, T needle) {
  i64 count = 0;
  while (length > 0) {
    const i64 half = (length + 1) / 2;
    const T entry = table[count + half - 1];
    if (right ? !precedes(needle, entry) : precedes(entry, needle)) count += half;
    length -= half;
  }
  return count;
}

@count_onwards
// The same, given the count for a needle that is no greater. It is seldom any more.
template <bool right, class T>
DEVICE i64 count_onwards(const T* table, i64 length, T needle, i64 least) {
  if (least == length || count_before<right>(table + least, 1, needle) == 0) return least;
  return least + count_before<right>(table + least, length - least, needle);
}

@Halves
// A minimum or maximum of 16-bit floats.
template <class Join, float (*widen)(u16)> struct Halves {
  static DEVICE u16 of(u16 a, u16 b) {
    const float x = widen(a);
    return x != x || bits_of(Join::of(x, widen(b))) == bits_of(x) ? a : b;
  }
};

@swap_in
// An atomic update of any kind, through the aligned word that holds the element.
template <class Join, class T, class Word> DEVICE void swap_in(T* place, T x, Word) {
  const u32 offset = u64(place) % sizeof(Word), shift = 8 * offset;
  Word* const word = (Word*)((char*)place - offset);
  const Word mask = Word(~0ull >> (64 - 8 * sizeof(T))) << shift;
  for (Word seen = *(volatile Word*)word;;) {
    const T joined = Join::of(from_bits<T>((seen & mask) >> shift), x);
    const Word expected = seen, wanted = (seen & ~mask) | Word(bits_of(joined)) << shift;
    if (wanted == expected) return;
    seen = atomicCAS(word, expected, wanted);
    if (seen == expected) return;
  }
}

@latest_update
// The word that holds the number of the last update to an element. The table has one for each
// element if `bits` is 0, and is otherwise a hash table of 2^bits pairs, never more than half full.
DEVICE u64* latest_update(u64* table, i64 bits, i64 element) {
  if (bits == 0) return table + element;
  const u64 key = element + 1;
  for (u64 slot = key * 0x9e3779b97f4a7c15ull >> (64 - bits);; slot = (slot + 1) % (1ull << bits)) {
    const u64 owner = atomicCAS(table + 2 * slot, 0ull, key);
    if (owner == 0 || owner == key) return table + 2 * slot + 1;
  }
}

@rank_entry
// Puts entry `k` of a row in its place among the 16 around it.
template <class Entry> DEVICE void rank_entry(const Entry* from, Entry* to, i64 length, i64 k) {
  const Entry mine = from[k];
  const i64 begin = k / 16 * 16, end = lesser(begin + 16, length);
  i64 place = begin;
  for (i64 other = begin; other < end; ++other) {
    place += other < k ? !(mine < from[other]) : from[other] < mine;
  }
  to[place] = mine;
}

@merge_entries
// Writes 8 entries of a row from `first` on, as its sorted pieces of `width` merge in pairs.
template <class Entry>
DEVICE void merge_entries(const Entry* from, Entry* to, i64 length, i64 width, i64 first) {
  const i64 begin = first & -2 * width, middle = lesser(begin + width, length);
  const i64 end = lesser(middle + width, length);
  // Finds how many of the entries before `first` come from the left piece.
  i64 left = first - lesser(first - begin, end - middle), high = lesser(first, middle);
  while (left < high) {
    const i64 probe = (left + high) / 2;
    if (from[middle + first - probe - 1] < from[probe]) high = probe;
    else left = probe + 1;
  }
  i64 right = middle + first - left;
  for (i64 k = first; k < lesser(first + 8, end); ++k) {
    const bool takes_right = left == middle || (right < end && from[right] < from[left]);
    to[k] = from[takes_right ? right++ : left++];
  }
}

@join_updates
// One level of a tree, with 64 branches to a node, over each element's sorted updates. The level's
// leaves lie at the multiples of `step`. The first level takes the target in; the last writes it.
template <class Join, class Entry, class T>
DEVICE void join_updates(Entry* updates, i64 count, i64 step, i64 k, T* target) {
  const i64 element = updates[k].key, span = 64 * step;
  const bool is_first = k == 0 || updates[k - 1].key != element;
  if (element < 0 || !(is_first || k % span == 0)) return;
  T total = is_first && step == 1 ? Join::of(target[element], updates[k].item) : updates[k].item;
  const i64 end = lesser((k / span + 1) * span, count);
  for (i64 next = (k / step + 1) * step; next < end && updates[next].key == element; next += step) {
    total = Join::of(total, updates[next].item);
  }
  (span < count ? updates[k].item : target[element]) = total;
}

)cuda";

}  // namespace weft::codegen::cuda
