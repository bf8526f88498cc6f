// The loops of lanes.hpp for vectors of `bytes`. lanes.cpp includes this for each instruction set.

template <class T>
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
  /// Exchanges the odd runs of `run` lanes in one vector for the even ones in another.
  template <int run, bool is_second>
  static constexpr int exchanged(int k) {
    const bool is_odd = (k / 2 & run) != 0;
    return is_second ? (is_odd ? parts + k : k + 2 * run) : (is_odd ? parts + k - 2 * run : k);
  }

  WEFT_INLINE V splat(T x) { return x - V{}; }
  WEFT_INLINE V splat(Factors<T> x) {
    return shuffle<alternate>(splat(x.real), splat(x.imaginary), each_part);
  }
  WEFT_INLINE V conj(V z) { return z * splat(Factors<T>{1, -1}); }
  WEFT_INLINE V over_i(V z) { return conj(shuffle<other_part>(z, z, each_part)); }
  WEFT_INLINE V repeated(const std::array<T, 2>& pair) {
    if constexpr (sizeof(T) == sizeof(float)) {
      return (V)Simd<double>::splat(std::bit_cast<double>(pair));
    } else {
      typedef T Pair __attribute__((vector_size(2 * sizeof(T))));
      return spread(std::bit_cast<Pair>(pair), each_part);
    }
  }
  template <int... k>
  WEFT_INLINE V spread(auto pair, std::integer_sequence<int, k...> /*parts*/) {
    return __builtin_shufflevector(pair, pair, k % 2 ...);
  }
  WEFT_INLINE V times(V z, const typename Butterflies<T>::Twiddle& w) {
    return z * repeated(w.real) + shuffle<other_part>(z, z, each_part) * repeated(w.imaginary);
  }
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

  template <int run = 1>
  WEFT_INLINE void transpose(V (&z)[lanes]) {
    if constexpr (run < lanes) {
      WEFT_UNROLL for (int k = 0; k < lanes; ++k) {
        if ((k & run) != 0) continue;
        const V first = z[k];
        z[k] = shuffle<exchanged<run, false>>(first, z[k + run], each_part);
        z[k + run] = shuffle<exchanged<run, true>>(first, z[k + run], each_part);
      }
      transpose<2 * run>(z);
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

  /// Does a stage for `length` elements from `start`. One that `reads` takes them from the lines,
  /// and one that `writes` leaves them there. Otherwise they are in the buffer.
  template <int room>
  WEFT_INLINE void run(const Stage& stage, const Lines<T>& lines, std::int64_t start,
                       std::int64_t length, bool reads, bool writes) {
    const int radix = room == greatest_radix ? stage.radix : room;
    const std::int64_t gap = stage.gap, ahead = lines.ahead;
    const auto* const twiddles = stage.twiddles.data();
    Z* const buffer = reinterpret_cast<Z*>(lines.buffer);
    const Z *const roots = stage.roots.data(), *const in = reads ? lines.in : buffer,
                   *const turns = reads ? lines.twiddles : nullptr;
    const std::int64_t in_step = reads ? lines.from.step : lanes,
                       out_step =
                           writes ? lines.butterflies->length / radix * lines.to.step : gap * lanes;
    const bool scales_first = reads && lines.before != Factors<T>{},
               scales_last = writes && lines.after != Factors<T>{};
    const std::int32_t* term = writes ? lines.butterflies->terms.data() + start / radix : nullptr;
    for (const std::int64_t end = start + length; start < end; start += gap * radix) {
      for (std::int64_t j = 0; j < gap; ++j) {
        const Z* const from = in + (start + j) * in_step;
        V z[room];
        z[0] = load(from);
        WEFT_EACH(1, z[k] = load(from + k * gap * in_step));
        if (turns != nullptr) {
          WEFT_EACH(0, z[k] = times(z[k], load(turns + (j + k * gap) * lanes)));
        } else if (reads) {
          WEFT_EACH(0, __builtin_prefetch(from + k * gap * in_step + ahead));
          if (scales_first) WEFT_EACH(0, z[k] *= splat(lines.before));
        }
        butterfly(z, radix, roots);
        if (j > 0) WEFT_EACH(1, z[k] = times(z[k], twiddles[j * (radix - 1) + k - 1]));
        if (scales_last) WEFT_EACH(0, z[k] *= splat(lines.after));
        Z* const to = writes ? lines.out + *term++ * lines.to.step : buffer + (start + j) * lanes;
        WEFT_EACH(0, store(z[k], to + k * out_step));
      }
    }
  }

  /// A block that fits the first cache goes through all its stages before the next does.
  WEFT_INLINE void run_stages(const Lines<T>& lines, bool reads, bool writes) {
    constexpr std::int64_t cached = (16 << 10) / bytes;
    const Butterflies<T>& plan = *lines.butterflies;
    const Stage *const first = plan.stages.data(), *const end = first + plan.stages.size();
    const Stage* small = first;
    while (small < end && small->gap * small->radix > cached) ++small;
    const std::int64_t block = small < end ? small->gap * small->radix : plan.length;
    for (std::int64_t start = 0; start < plan.length; start += block) {
      for (const Stage* stage = start == 0 ? first : small; stage < end; ++stage) {
        const std::int64_t length = stage < small ? plan.length : block;
        const bool is_first = reads && stage == first, is_last = writes && stage + 1 == end;
        switch (stage->radix) {
          case 2: run<2>(*stage, lines, start, length, is_first, is_last); break;
          case 3: run<3>(*stage, lines, start, length, is_first, is_last); break;
          case 4: run<4>(*stage, lines, start, length, is_first, is_last); break;
          case 5: run<5>(*stage, lines, start, length, is_first, is_last); break;
          case 7: run<7>(*stage, lines, start, length, is_first, is_last); break;
          case 8: run<8>(*stage, lines, start, length, is_first, is_last); break;
          default: run<greatest_radix>(*stage, lines, start, length, is_first, is_last);
        }
      }
    }
  }

  WEFT_INLINE void fill_buffer(const Lines<T>& lines) {
    V* const data = reinterpret_cast<V*>(lines.buffer);
    const std::int64_t n = lines.butterflies->length;
    const V factors = splat(lines.before);
    std::int64_t k = 0;
    for (; lines.from.pitch != 1 && lines.count == lanes && k + lanes <= n; k += lanes) {
      V z[lanes];
      WEFT_UNROLL for (int j = 0; j < lanes; ++j) {
        z[j] = load(lines.in + j * lines.from.pitch + k);
        __builtin_prefetch(lines.in + j * lines.from.pitch + k + lines.ahead);
      }
      transpose(z);
      WEFT_UNROLL for (int j = 0; j < lanes; ++j) data[k + j] = z[j] * factors;
    }
    for (; k < n; ++k) {
      const V z = gather(lines.in + k * lines.from.step, lines.from.pitch, lines.count);
      data[k] =
          lines.twiddles != nullptr ? times(z, load(lines.twiddles + k * lanes)) : z * factors;
    }
  }

  WEFT_INLINE void drain_buffer(const Lines<T>& lines) {
    const V* const data = reinterpret_cast<V*>(lines.buffer);
    const std::int64_t n = lines.butterflies->length;
    const std::int32_t* const places = lines.butterflies->places.data();
    const V factors = splat(lines.after);
    std::int64_t k = 0;
    for (; lines.to.pitch != 1 && lines.count == lanes && k + lanes <= n; k += lanes) {
      V z[lanes];
      WEFT_UNROLL for (int j = 0; j < lanes; ++j) z[j] = data[places[k + j]] * factors;
      transpose(z);
      WEFT_UNROLL for (int j = 0; j < lanes; ++j) {
        store(z[j], lines.out + j * lines.to.pitch + k);
        __builtin_prefetch(lines.out + j * lines.to.pitch + k + lines.out_ahead);
      }
    }
    for (; k < n; ++k)
      scatter(data[places[k]] * factors, lines.out + k * lines.to.step, lines.to.pitch,
              lines.count);
  }

  /// The first and the last stage work on the lines themselves, if those lie side by side.
  WEFT_TARGET static void run(const Lines<T>& given) {
    const Lines<T> lines = given;  // which no store can change
    const bool is_whole = lines.count == lanes && lines.butterflies->length > 1;
    const bool reads = is_whole && lines.from.pitch == 1, writes = is_whole && lines.to.pitch == 1;
    if (!reads) fill_buffer(lines);
    run_stages(lines, reads, writes);
    if (!writes) drain_buffer(lines);
  }

  WEFT_TARGET static void run(const Product<T>& given) {
    const auto [in, table, out, count, before, after] = given;
    const V first = splat(before), last = splat(after);
    for (std::int64_t k = 0; k < count; k += lanes)
      scatter(times(gather(in + k, 1, count - k) * first, gather(table + k, 1, count - k)) * last,
              out + k, 1, count - k);
  }

  WEFT_TARGET static void run(const Blend<T>& given) {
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
