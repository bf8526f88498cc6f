// CUDA C's built-in names, for a host compiler. It is put in front of every kernel, after host.hpp.
// Compiling a kernel is most of what simulating it costs, so nearly all here is a template or a
// macro, which is free until it is used.

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __grid_constant__
// These are all that a module has in .bss, which the simulator swaps as it changes blocks.
#define __shared__ static

extern "C" {
[[gnu::visibility("default"), gnu::section(".data")]] weft_simulator::Host* weft_host;
}

#define threadIdx (weft_host->thread)
#define blockIdx (weft_host->block)
#define blockDim (weft_host->threads)
#define gridDim (weft_host->blocks)

namespace weft_simulator {

template <class Arguments>
constexpr unsigned long size_of_parameter(void (*)(Arguments)) { return sizeof(Arguments); }
template <class Arguments>
constexpr unsigned long size_behind(void (*)(Arguments)) { return 0; }
template <class Arguments>
constexpr unsigned long size_behind(void (*)(const Arguments*)) { return sizeof(Arguments); }

template <class Arguments>
void call(void (*kernel)(Arguments), const void* arguments) {
  kernel(*static_cast<const Arguments*>(arguments));
}

template <class T>
const Word* offer(unsigned mask, T value) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  Word bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return weft_host->exchange(mask, bits);
}

/// A lane outside the warp gives the caller its own value.
template <class T>
T shuffle(unsigned mask, T value, unsigned source) {
  const Word* offered = offer(mask, value);
  if (source < 32) __builtin_memcpy(&value, offered + source, sizeof value);
  return value;
}

template <class T>
unsigned lanes_with(unsigned mask, T value, bool own, Word wanted) {
  const Word* offered = offer(mask, value);
  if (own) wanted = offered[threadIdx.x % 32];
  unsigned lanes = 0;
  for (int lane = 0; lane < 32; ++lane) lanes |= unsigned{offered[lane] == wanted} << lane;
  return lanes & mask;
}

template <class T> struct Same { using Type = T; };

}  // namespace weft_simulator

#define WEFT_ENTRY(name, most_threads)                                                       \
  static void weft_run_##name(const void* arguments) { weft_simulator::call(name, arguments); } \
  extern "C" [[gnu::visibility("default")]] const weft_simulator::Entry weft_entry_##name = {   \
      weft_run_##name, weft_simulator::size_of_parameter(name),                                 \
      weft_simulator::size_behind(name), most_threads};

// To count traffic, a module is compiled with the thread sanitizer's calls, which come here.
#ifdef __SANITIZE_THREAD__
#define WEFT_HOOK extern "C" [[gnu::no_sanitize_thread, gnu::noinline]] void
#define WEFT_HEAR(bytes, writes) weft_host->access(at, bytes, writes, __builtin_return_address(0))
#define WEFT_HOOKS(n)                                       \
  WEFT_HOOK __tsan_read##n(void* at) { WEFT_HEAR(n, false); } \
  WEFT_HOOK __tsan_write##n(void* at) { WEFT_HEAR(n, true); }
WEFT_HOOKS(1) WEFT_HOOKS(2) WEFT_HOOKS(4) WEFT_HOOKS(8) WEFT_HOOKS(16)
WEFT_HOOK __tsan_read_range(void* at, long bytes) { WEFT_HEAR(bytes, false); }
WEFT_HOOK __tsan_write_range(void* at, long bytes) { WEFT_HEAR(bytes, true); }
WEFT_HOOK __tsan_init() {}
#endif

#define __syncthreads() weft_host->barrier(__COUNTER__)
#define __threadfence() weft_host->preempt()
#define __nanosleep(nanoseconds) weft_host->pause()
inline void __syncwarp(unsigned mask = ~0u) { weft_host->exchange(mask, 0); }

#define __shfl_sync(mask, x, lane) weft_simulator::shuffle(mask, x, unsigned(lane) % 32)
#define __shfl_up_sync(mask, x, by) weft_simulator::shuffle(mask, x, threadIdx.x % 32 - (by))
#define __shfl_down_sync(mask, x, by) weft_simulator::shuffle(mask, x, threadIdx.x % 32 + (by))
#define __shfl_xor_sync(mask, x, by) weft_simulator::shuffle(mask, x, threadIdx.x % 32 ^ (by))
#define __ballot_sync(mask, x) weft_simulator::lanes_with(mask, (x) ? 1 : 0, false, 1)
#define __any_sync(mask, x) (__ballot_sync(mask, x) != 0)
#define __all_sync(mask, x) (__ballot_sync(mask, !(x)) == 0)
#define __match_any_sync(mask, x) weft_simulator::lanes_with(mask, x, true, 0)

// Only one thread runs at a time, so an update is atomic if it does not pause.
template <class T>
T atomicAdd(T* target, typename weft_simulator::Same<T>::Type value) {
  const T old = *target;
  *target = old + value;
  return old;
}
// In global memory it takes a subnormal for 0. Shared memory is the module's .bss.
extern "C" [[gnu::visibility("hidden")]] char __bss_start[], _end[];
inline float atomicAdd(float* target, float value) {
  const bool flushes = (char*)target < __bss_start || (char*)target >= _end;
  const auto kept = [&](float x) { return flushes && __builtin_fabsf(x) < 0x1p-126f ? x * 0 : x; };
  const float old = *target;
  *target = kept(kept(old) + kept(value));
  return old;
}
template <class T>
T atomicMin(T* target, typename weft_simulator::Same<T>::Type value) {
  const T old = *target;
  if (value < old) *target = value;
  return old;
}
template <class T>
T atomicMax(T* target, typename weft_simulator::Same<T>::Type value) {
  const T old = *target;
  if (value > old) *target = value;
  return old;
}
template <class T>
T atomicCAS(T* target, typename weft_simulator::Same<T>::Type expected,
            typename weft_simulator::Same<T>::Type value) {
  weft_host->preempt();  // so that loops around it do have to try again
  const T old = *target;
  if (old == expected) *target = value;
  return old;
}

#define __float_as_uint(x) __builtin_bit_cast(unsigned, float(x))
#define __uint_as_float(x) __builtin_bit_cast(float, unsigned(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, double(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
#define __ffs __builtin_ffs
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return 1ull * a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}

#define WEFT_UNARY(name) double name(double) noexcept; float name##f(float) noexcept;
#define WEFT_BINARY(name) double name(double, double) noexcept; float name##f(float, float) noexcept;
extern "C" {
WEFT_UNARY(fabs) WEFT_UNARY(floor) WEFT_UNARY(ceil) WEFT_UNARY(trunc) WEFT_UNARY(rint)
WEFT_UNARY(sqrt) WEFT_UNARY(exp) WEFT_UNARY(expm1) WEFT_UNARY(erf)
WEFT_UNARY(log) WEFT_UNARY(log1p) WEFT_UNARY(log2) WEFT_UNARY(log10)
WEFT_UNARY(sin) WEFT_UNARY(cos) WEFT_UNARY(tan) WEFT_UNARY(asin) WEFT_UNARY(acos) WEFT_UNARY(atan)
WEFT_UNARY(sinh) WEFT_UNARY(cosh) WEFT_UNARY(tanh)
WEFT_UNARY(asinh) WEFT_UNARY(acosh) WEFT_UNARY(atanh)
WEFT_BINARY(pow) WEFT_BINARY(fmod) WEFT_BINARY(atan2) WEFT_BINARY(hypot) WEFT_BINARY(copysign)
}
inline float fabs(float x) { return __builtin_fabsf(x); }
inline float rint(float x) { return __builtin_rintf(x); }
inline float sqrt(float x) { return __builtin_sqrtf(x); }
inline float pow(float x, float y) { return __builtin_powf(x, y); }
inline float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
inline double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }

// CUDA does not promise that these are exact where they could be, so here whole results never are.
template <class T>
T weft_inexact(T x) {
  if (!(fabs(x) > 1 && fabs(x) < T(sizeof(T) == 4 ? 0x1p20 : 0x1p49)) || x != rint(x)) return x;
  return sizeof(T) == 4 ? T(__builtin_nextafterf(x, 0)) : T(__builtin_nextafter(x, 0));
}
#define pow(x, y) weft_inexact(pow(x, y))
#define log2(x) weft_inexact(log2(x))
#define log2f(x) weft_inexact(log2f(x))
#define log10(x) weft_inexact(log10(x))
#define log10f(x) weft_inexact(log10f(x))
