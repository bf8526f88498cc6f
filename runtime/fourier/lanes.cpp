// All is inlined into one function for each instruction set.
#include "runtime/fourier/lanes.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numbers>
#include <utility>

#include "runtime/system/cpu.hpp"
#include "runtime/system/settings.hpp"

#define WEFT_INLINE [[gnu::always_inline]] static inline
#define WEFT_UNROLL _Pragma("GCC unroll 16")

namespace weft::runtime::fourier {
namespace {

template <class T, int bytes>
struct Simd {
  using Z = std::complex<T>;
  using Stage = typename Butterflies<T>::Stage;
  /// Real and imaginary parts in turn.
  typedef T V __attribute__((vector_size(bytes), may_alias));

  static constexpr int parts = bytes / sizeof(T), lanes = parts / 2;
  static constexpr auto each_part = std::make_integer_sequence<int, parts>();

  /// Part `k` of the result is part `source(k)` of `a` followed by `b`.
  template <auto source, int... k>
  WEFT_INLINE V shuffle(V a, V b, std::integer_sequence<int, k...> /*parts*/) {
    return __builtin_shufflevector(a, b, source(k)...);
  }
  static constexpr int other_part(int k) { return k ^ 1; }
  static constexpr int real_part(int k) { return k & ~1; }
  static constexpr int imaginary_part(int k) { return k | 1; }
  static constexpr int backwards(int k) { return (parts - 1 - k) ^ 1; }
  static constexpr int alternate(int k) { return k % 2 * parts + k; }
  template <int half>
  static constexpr int zip(int k) {
    return k / 2 % 2 * parts + half * lanes + k / 4 * 2 + k % 2;
  }

  WEFT_INLINE V splat(T x) { return x - V{}; }
  WEFT_INLINE V splat(Factors<T> x) {
    return shuffle<alternate>(splat(x.real), splat(x.imaginary), each_part);
  }
  WEFT_INLINE V conj(V z) { return z * splat(Factors<T>{1, -1}); }
  WEFT_INLINE V over_i(V z) { return conj(shuffle<other_part>(z, z, each_part)); }
  WEFT_INLINE V times(V z, Z w) { return z * w.real() - over_i(z) * w.imag(); }
  WEFT_INLINE V times(V z, V w) {
    return z * shuffle<real_part>(w, w, each_part) -
           over_i(z) * shuffle<imaginary_part>(w, w, each_part);
  }

  WEFT_INLINE V load(const Z* from) {
    V z;
    std::memcpy(&z, from, sizeof z);
    return z;
  }
  WEFT_INLINE void store(V z, Z* to) { std::memcpy(static_cast<void*>(to), &z, sizeof z); }

  WEFT_INLINE V gather(const Z* from, std::int64_t pitch, std::int64_t count) {
    if (pitch == 1 && count >= lanes) return load(from);
    std::array<Z, lanes> some{};
    for (int k = 0; k < lanes && k < count; ++k) some[k] = from[k * pitch];
    return load(some.data());
  }
  WEFT_INLINE void scatter(V z, Z* to, std::int64_t pitch, std::int64_t count) {
    if (pitch == 1 && count >= lanes) return store(z, to);
    std::array<Z, lanes> some;
    store(z, some.data());
    for (int k = 0; k < lanes && k < count; ++k) to[k * pitch] = some[k];
  }

  WEFT_INLINE void transpose(V (&z)[lanes]) {
    if constexpr (lanes > 1) {
      WEFT_UNROLL for (int round = 1; round < lanes; round *= 2) {
        V next[lanes];
        WEFT_UNROLL for (int k = 0; k < lanes / 2; ++k) {
          next[2 * k] = shuffle<zip<0>>(z[k], z[k + lanes / 2], each_part);
          next[2 * k + 1] = shuffle<zip<1>>(z[k], z[k + lanes / 2], each_part);
        }
        WEFT_UNROLL for (int k = 0; k < lanes; ++k) z[k] = next[k];
      }
    }
  }

  WEFT_INLINE void butterfly(V& a, V& b, V& c, V& d) {
    const V even = a + c, odd = b + d, real = a - c, imaginary = over_i(b - d);
    a = even + odd, b = real + imaginary, c = even - odd, d = real - imaginary;
  }

  /// Elements `k` and `radix - k` meet the same cosines, and opposite sines.
  template <int room>
  WEFT_INLINE void odd_butterfly(V (&z)[room], int radix, const Z* roots) {
    V sums[room / 2 + 1], differences[room / 2 + 1];
    const V first = z[0];
    WEFT_UNROLL for (int k = 1; k <= radix / 2; ++k) {
      sums[k] = z[k] + z[radix - k], differences[k] = over_i(z[k] - z[radix - k]);
      z[0] += sums[k];
    }
    _Pragma("GCC unroll 3") for (int j = 1; j <= radix / 2; ++j) {
      V real = first + sums[1] * roots[j].real(), imaginary = differences[1] * roots[j].imag();
      _Pragma("GCC unroll 2") for (int k = 2, turn = j; k <= radix / 2; ++k) {
        turn += turn + j < radix ? j : j - radix;
        real += sums[k] * roots[turn].real(), imaginary += differences[k] * roots[turn].imag();
      }
      z[j] = real - imaginary, z[radix - j] = real + imaginary;
    }
  }

  template <int room>
  WEFT_INLINE void butterfly(V (&z)[room], int radix, const Z* roots) {
    if constexpr (room == 2) {
      const V first = z[0];
      z[0] = first + z[1], z[1] = first - z[1];
    } else if constexpr (room == 4) {
      butterfly(z[0], z[1], z[2], z[3]);
    } else if constexpr (room == 8) {
      constexpr T root_half = std::numbers::sqrt2_v<T> / 2;
      butterfly(z[0], z[2], z[4], z[6]), butterfly(z[1], z[3], z[5], z[7]);
      const V even[]{z[0], z[2], z[4], z[6]};
      const V odd[]{z[1], (over_i(z[3]) + z[3]) * root_half, over_i(z[5]),
                    (over_i(z[7]) - z[7]) * root_half};
      WEFT_UNROLL for (int k = 0; k < 4; ++k) z[k] = even[k] + odd[k], z[k + 4] = even[k] - odd[k];
    } else {
      odd_butterfly(z, radix, roots);
    }
  }

  template <int room>
  WEFT_INLINE void run(const Stage& stage, V* data, std::int64_t length) {
    const int radix = room == greatest_radix ? stage.radix : room;
    const std::int64_t gap = stage.gap;
    const Z *const roots = stage.roots.data(), *const twiddles = stage.twiddles.data();
    for (V* const end = data + length; data < end; data += gap * radix) {
      for (std::int64_t j = 0; j < gap; ++j) {
        V z[room];
        z[0] = data[j];
        _Pragma("GCC unroll 7") for (int k = 1; k < radix; ++k) z[k] = data[j + k * gap];
        butterfly(z, radix, roots);
        if (j > 0) {
          _Pragma("GCC unroll 7") for (int k = 1; k < radix; ++k) z[k] =
              times(z[k], twiddles[j * (radix - 1) + k - 1]);
        }
        _Pragma("GCC unroll 8") for (int k = 0; k < radix; ++k) data[j + k * gap] = z[k];
      }
    }
  }

  /// A block that fits the first cache goes through all its stages before the next does.
  WEFT_INLINE void run(const Butterflies<T>& plan, V* data) {
    constexpr std::int64_t cached = (32 << 10) / bytes;
    const Stage *const first = plan.stages.data(), *const end = first + plan.stages.size();
    const Stage* small = first;
    while (small < end && small->gap * small->radix > cached) ++small;
    const std::int64_t block = small < end ? small->gap * small->radix : plan.length;
    for (std::int64_t start = 0; start < plan.length; start += block) {
      for (const Stage* stage = start == 0 ? first : small; stage < end; ++stage) {
        const std::int64_t length = stage < small ? plan.length : block;
        switch (stage->radix) {
          case 2: run<2>(*stage, data + start, length); break;
          case 3: run<3>(*stage, data + start, length); break;
          case 4: run<4>(*stage, data + start, length); break;
          case 5: run<5>(*stage, data + start, length); break;
          case 7: run<7>(*stage, data + start, length); break;
          case 8: run<8>(*stage, data + start, length); break;
          default: run<greatest_radix>(*stage, data + start, length);
        }
      }
    }
  }

  WEFT_INLINE void run(const Lines<T>& given) {
    const auto [plan, in, out, from, to, count, before, after, twiddles, buffer] = given;
    const std::int64_t n = plan->length;
    const std::int32_t* const places = plan->places.data();
    const V first = splat(before), last = splat(after);
    V* const data = reinterpret_cast<V*>(buffer);
    std::int64_t k = 0;
    if (twiddles != nullptr) {
      for (; k < n; ++k)
        data[k] = times(gather(in + k * from.step, 1, count), load(twiddles + k * lanes));
    }
    for (; from.pitch != 1 && count == lanes && k + lanes <= n; k += lanes) {
      V z[lanes];
      WEFT_UNROLL for (int j = 0; j < lanes; ++j) z[j] = load(in + j * from.pitch + k);
      transpose(z);
      WEFT_UNROLL for (int j = 0; j < lanes; ++j) data[k + j] = z[j] * first;
    }
    for (; k < n; ++k) data[k] = gather(in + k * from.step, from.pitch, count) * first;
    run(*plan, data);
    for (k = 0; to.pitch != 1 && count == lanes && k + lanes <= n; k += lanes) {
      V z[lanes];
      WEFT_UNROLL for (int j = 0; j < lanes; ++j) z[j] = data[places[k + j]] * last;
      transpose(z);
      WEFT_UNROLL for (int j = 0; j < lanes; ++j) store(z[j], out + j * to.pitch + k);
    }
    for (; k < n; ++k) scatter(data[places[k]] * last, out + k * to.step, to.pitch, count);
  }

  WEFT_INLINE void run(const Product<T>& given) {
    const auto [in, table, out, count, before, after] = given;
    const V first = splat(before), last = splat(after);
    for (std::int64_t k = 0; k < count; k += lanes)
      scatter(times(gather(in + k, 1, count - k) * first, gather(table + k, 1, count - k)) * last,
              out + k, 1, count - k);
  }

  WEFT_INLINE void run(const Blend<T>& given) {
    const auto [in, mirror, table, out, count, after] = given;
    const V last = splat(after);
    for (std::int64_t k = 0; k < count; k += lanes) {
      const std::int64_t left = count - k;
      const V c =
          conj(left < lanes ? gather(mirror - k, -1, left)
                            : shuffle<backwards>(load(mirror - k - (lanes - 1)), V{}, each_part));
      scatter((c + times(gather(in + k, 1, left) - c, gather(table + k, 1, left))) * last, out + k,
              1, left);
    }
  }
};

template <template <class> class Work, class T>
[[gnu::target("avx512f,avx512dq,avx512vl")]] void run_widest(const Work<T>& work) {
  Simd<T, 64>::run(work);
}

template <template <class> class Work, class T>
[[gnu::target("avx2")]] void run_wide(const Work<T>& work) {
  Simd<T, 32>::run(work);
}

template <template <class> class Work, class T>
void run_narrow(const Work<T>& work) {
  Simd<T, 16>::run(work);
}

}  // namespace

int vector_bytes() { return 4 << std::min(cpu_level(), settings().target_level.value_or(4)); }

template <class Work>
void run(const Work& work, int bytes) {
  bytes == 64 ? run_widest(work) : bytes == 32 ? run_wide(work) : run_narrow(work);
}

template void run(const Lines<float>&, int);
template void run(const Lines<double>&, int);
template void run(const Product<float>&, int);
template void run(const Product<double>&, int);
template void run(const Blend<float>&, int);
template void run(const Blend<double>&, int);

}  // namespace weft::runtime::fourier
