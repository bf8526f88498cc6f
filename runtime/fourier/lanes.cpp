#include "runtime/fourier/lanes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numbers>
#include <utility>

#include "runtime/system/cpu.hpp"

#define WEFT_INLINE WEFT_TARGET [[gnu::always_inline]] static
#define WEFT_UNROLL _Pragma("GCC unroll 16")
/// For each element `k` of a butterfly, from `first` on.
#define WEFT_EACH(first, ...) \
  _Pragma("GCC unroll 8") for (int k = first; k < radix; ++k) __VA_ARGS__

namespace weft::runtime::fourier {
namespace {

namespace narrow {
constexpr int bytes = 16;
#define WEFT_TARGET
#include "runtime/fourier/simd.hpp"
#undef WEFT_TARGET
}  // namespace narrow

#ifdef __x86_64__
namespace wide {
constexpr int bytes = 32;
#define WEFT_TARGET [[gnu::target("avx2")]]
#include "runtime/fourier/simd.hpp"
#undef WEFT_TARGET
}  // namespace wide

namespace widest {
constexpr int bytes = 64;
#define WEFT_TARGET [[gnu::target("avx512f,avx512dq,avx512vl")]]
#include "runtime/fourier/simd.hpp"
#undef WEFT_TARGET
}  // namespace widest
#endif

}  // namespace

int vector_bytes() { return native_target().vector_bytes; }

template <template <class> class Work, class T>
void run(const Work<T>& work, [[maybe_unused]] int bytes) {
#ifdef __x86_64__
  if (bytes == widest::bytes) return widest::Simd<T>::run(work);
  if (bytes == wide::bytes) return wide::Simd<T>::run(work);
#endif
  narrow::Simd<T>::run(work);
}

template void run(const Lines<float>&, int);
template void run(const Lines<double>&, int);
template void run(const Product<float>&, int);
template void run(const Product<double>&, int);
template void run(const Blend<float>&, int);
template void run(const Blend<double>&, int);

}  // namespace weft::runtime::fourier
