// The device library's loads, stores, searches and atomic updates.
#include "codegen/cuda/source/library.hpp"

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

@Check
// Reports the greatest bad index when the thread ends. An atomic at the check itself would hold up
// all the loads after it.
struct Check {
  u64* report;
  u64 worst = 0;

  DEVICE ~Check() {
    if (worst != 0) atomicMax(report, worst);
  }
  // A bad index becomes 0, and counts if it is `live`.
  template <class T> DEVICE i64 operator()(T given, i64 wrap, i64 limit, bool live) {
    const u64 place = u64(given) + (has_sign<T> && sign_bit(given) ? wrap : 0);
    const bool is_good = place < u64(limit);
    worst = !is_good && live && u64(given) > worst ? u64(given) : worst;
    return is_good ? place : 0;
  }
};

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

@survives_flushing
// A float atomic in global memory takes a subnormal operand or result for 0. Where it adds a number
// this large, a subnormal would be rounded away, and no result can be one.
DEVICE bool survives_flushing(float x) { return !(fabsf(x) < 0x1p-100f); }

@add_float
DEVICE void add_float(float* place, float x) {
  if (survives_flushing(x)) atomicAdd(place, x);
  else swap_in<Add>(place, x, u32());
}

@add_run
DEVICE void add_run(float* place, const Run<float, 4>& run) {
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
  if (u64(place) % 16 == 0 && survives_flushing(run.at[0]) && survives_flushing(run.at[1]) &&
      survives_flushing(run.at[2]) && survives_flushing(run.at[3])) {
    asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};"
                 : : "l"(place), "f"(run.at[0]), "f"(run.at[1]), "f"(run.at[2]), "f"(run.at[3]));
    return;
  }
#endif
  #pragma unroll
  for (i32 k = 0; k < 4; ++k) add_float(place + k, run.at[k]);
}

@add_in_halves
// Shared memory has an instruction for adding 32 bits, and only a loop for 64.
DEVICE void add_in_halves(u64* place, u64 x) {
  const u32 high = (u64(atomicAdd((u32*)place, u32(x))) + x) >> 32;
  if (high != 0) atomicAdd((u32*)place + 1, high);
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

)cuda";

}  // namespace weft::codegen::cuda
