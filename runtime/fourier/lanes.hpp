// The inner loops of a Fourier transform. Each lane of a vector works on a line of its own, so a
// butterfly needs no shuffle between lanes, and every processor gives the same bits.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <vector>

namespace weft::runtime::fourier {

/// What the real and the imaginary part are multiplied by. It scales, and may conjugate.
template <class T>
struct Factors {
  bool operator==(const Factors&) const = default;

  T real = 1, imaginary = 1;
};

/// A forward transform in place, by decimation in frequency.
template <class T>
struct Butterflies {
  /// What multiplies a number's parts, and what multiplies them after they are exchanged.
  struct Twiddle {
    std::array<T, 2> real, imaginary;
  };
  struct Stage {
    int radix;
    std::int64_t gap;                    ///< between the elements of a butterfly
    std::vector<Twiddle> twiddles;       ///< for each but the first of each butterfly
    std::vector<std::complex<T>> roots;  ///< of unity, for an odd radix
  };

  std::int64_t length;
  std::vector<Stage> stages{};
  std::vector<std::int32_t> places{};  ///< where each term ends up
  std::vector<std::int32_t> terms{};   ///< the first of each butterfly of the last stage
};

inline constexpr int greatest_radix = 61;

/// Where lines lie: the distance between the elements of one, and from one to the next. Either
/// is 1.
struct Layout {
  std::int64_t step, pitch;
};

/// Transforms as many lines as a vector has lanes, or fewer.
template <class T>
struct Lines {
  const Butterflies<T>* butterflies;
  const std::complex<T>* in;
  std::complex<T>* out;
  Layout from, to;
  int count;
  Factors<T> before, after;
  const std::complex<T>* twiddles;  ///< null, or a vector that multiplies each element first
  std::byte* buffer;                ///< a vector for each element, aligned
  /// How far on the memory of later lines is, which is prefetched.
  std::int64_t ahead = 0, out_ahead = 0;
};

/// `out = (in * before * table) * after`.
template <class T>
struct Product {
  const std::complex<T>*in, *table;
  std::complex<T>* out;
  std::int64_t count;
  Factors<T> before, after;
};

/// `out[k] = (c + table[k] * (in[k] - c)) * after`, where `c` is `conj(mirror[-k])`. It leads from
/// the transform of a real line's pairs to the line's own, and back.
template <class T>
struct Blend {
  const std::complex<T>*in, *mirror, *table;
  std::complex<T>* out;
  std::int64_t count;
  Factors<T> after;
};

/// The bytes of this processor's vectors, within WEFT_TARGET.
int vector_bytes();

/// Does one of the three with vectors of that size.
template <template <class> class Work, class T>
void run(const Work<T>& work, int bytes);

}  // namespace weft::runtime::fourier
