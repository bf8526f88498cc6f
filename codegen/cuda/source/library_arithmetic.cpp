// The device library's functions of one or two numbers.
#include "codegen/cuda/source/library.hpp"

namespace weft::codegen::cuda {

constexpr std::string_view arithmetic_library = R"cuda(
@is_real
template <class T> constexpr bool is_real = false;
template <> constexpr bool is_real<float> = true;
template <> constexpr bool is_real<double> = true;

@has_sign
template <class T> constexpr bool has_sign = T(-1) < T(1);

@as_bits
DEVICE u32 as_bits(float x) { return __float_as_uint(x); }
DEVICE u64 as_bits(double x) { return __double_as_longlong(x); }

@bits_of
template <class T> DEVICE u64 bits_of(T x) {
  if constexpr (is_real<T>) return as_bits(x);
  else return u64(x) & ~0ull >> (64 - 8 * sizeof(T));
}

@from_bits
template <class T> DEVICE T from_bits(u64 bits) {
  if constexpr (!is_real<T>) return T(bits);
  else if constexpr (sizeof(T) == 4) return __uint_as_float(u32(bits));
  else return __longlong_as_double(bits);
}

@sign_bit
template <class T> DEVICE bool sign_bit(T x) { return bits_of(x) >> (8 * sizeof(T) - 1) != 0; }

@lesser
DEVICE i64 lesser(i64 a, i64 b) { return a < b ? a : b; }

@least
DEVICE i32 least(i32 a, i32 b) { return a < b ? a : b; }

@Add
struct Add {
  template <class T> static DEVICE T of(T a, T b) {
    if constexpr (is_real<T>) return a + b;
    else return T(u64(a) + u64(b));
  }
};

@Multiply
struct Multiply {
  template <class T> static DEVICE T of(T a, T b) {
    if constexpr (is_real<T>) return a * b;
    else return T(u64(a) * u64(b));
  }
};

@Min
struct Min {
  template <class T> static DEVICE T of(T a, T b) { return a < b || a != a ? a : b; }
};

@Max
struct Max {
  template <class T> static DEVICE T of(T a, T b) { return a > b || a != a ? a : b; }
};

@Unordered
// A minimum or maximum that puts -0 below 0, so that the order of the operands does not matter.
template <class Join> struct Unordered {
  template <class T> static DEVICE T of(T a, T b) {
    const u64 x = bits_of(a), y = bits_of(b);
    return a == b ? from_bits<T>(Join::of(-1, 1) < 0 ? x | y : x & y) : Join::of(a, b);
  }
};

@from_float16
DEVICE float from_float16(u16 half) {
#ifdef __CUDA_ARCH__
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(half));
  return x;
#else
  return float(__builtin_bit_cast(_Float16, half));
#endif
}

@to_float16
DEVICE u16 to_float16(float x) {
#ifdef __CUDA_ARCH__
  u16 half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(x));
  return half;
#else
  return __builtin_bit_cast(u16, _Float16(x));
#endif
}

@from_bfloat16
DEVICE float from_bfloat16(u16 half) { return from_bits<float>(u32(half) << 16); }

@to_bfloat16
DEVICE u16 to_bfloat16(float x) {
  const u32 bits = u32(bits_of(x));
  return u16(x != x ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

@round_to_odd
// Truncates, and sets the last bit if anything was lost, which leaves a second rounding right.
template <class T> DEVICE float round_to_odd(T x) {
  if constexpr (is_real<T>) {
    const float nearest = float(x);
    const double back = nearest;
    return from_bits<float>((bits_of(nearest) - (fabs(back) > fabs(x))) | (back != x));
  } else {
    const double nearest = double(x);
    if (fabs(nearest) < 0x1p53) return round_to_odd(nearest);
    return round_to_odd(double(T((u64(x) | ((u64(x) & 2047) + 2047)) & ~2047ull)));
  }
}

@saturate
template <class T, class Real> DEVICE T saturate(Real x) {
  constexpr u64 top = ~0ull >> (64 - 8 * sizeof(T) + has_sign<T>);
  constexpr Real past_top = Real(top / 2 + 1) * 2;
  if (x >= past_top) return T(top);
  if (x <= (has_sign<T> ? -past_top : Real(0))) return T(~top);
  return x != x ? T(0) : T(x);
}

@magnitude
template <class T> DEVICE T magnitude(T x) {
  return has_sign<T> && sign_bit(x) ? T(0 - u64(x)) : x;
}

@sign_of
template <class T> DEVICE T sign_of(T x) {
  return x > 0 ? T(1) : x == 0 ? T(0) : x != x ? x : T(-1);
}

@shift_left
template <class T> DEVICE T shift_left(T x, T count) {
  return u64(count) < 8 * sizeof(T) ? T(u64(x) << count) : T(0);
}

@shift_right
template <class T> DEVICE T shift_right(T x, T count) {
  return u64(count) < 8 * sizeof(T) ? T(x >> count) : T(has_sign<T> && sign_bit(x) ? -1 : 0);
}

@integer_power
// A negative exponent truncates the true result, to 0 unless the base is 1 or -1.
template <class T> DEVICE T integer_power(T base, T exponent) {
  if (has_sign<T> && sign_bit(exponent)) {
    return magnitude(base) != 1 ? T(0) : exponent & 1 ? base : T(1);
  }
  T result = 1;
  for (; exponent != 0; exponent >>= 1, base = Multiply::of(base, base)) {
    if (exponent & 1) result = Multiply::of(result, base);
  }
  return result;
}

@exact_power
// x to the whole power y, if products give that or its reciprocal without rounding. Else NaN.
template <class T> DEVICE T exact_power(T x, T y) {
  const T none = from_bits<T>(~0ull);
  if (y != T(rint(y)) || fabs(y) > 2048) return none;
  T result = 1;
  for (u32 n = fabs(y); n != 0; n /= 2, x *= x) {
    if ((n % 2 == 1 && fma(result, x, -(result * x)) != 0) || (n > 1 && fma(x, x, -(x * x)) != 0)) {
      return none;
    }
    if (n % 2 == 1) result *= x;
  }
  return y < 0 ? 1 / result : result;
}

@real_power
// CUDA's own can be a unit in the last place from a result that is exact.
template <class T> DEVICE T real_power(T x, T y) {
  const T exact = y == T(0.5) && x > 0 ? T(sqrt(x)) : exact_power(x, y);
  return exact == exact ? exact : T(pow(x, y));
}

@whole_if_exact
// Likewise for a logarithm.
template <i32 base, class T> DEVICE T whole_if_exact(T logarithm, T x) {
  const T whole = rint(logarithm);
  const bool is_near = fabs(logarithm - whole) < T(1e-4);
  return is_near && exact_power(T(base), whole) == x ? whole : logarithm;
}

@Division
template <class T> struct Division { T quotient, rest; };

@divide_integers
template <class T> DEVICE Division<T> divide_integers(T a, T b) {
  if (b == 0) return {0, 0};
  if (has_sign<T> && b == T(-1)) return {T(0 - u64(a)), 0};
  const T quotient = a / b, rest = a % b;
  if (has_sign<T> && rest != 0 && sign_bit(T(rest ^ b))) return {T(quotient - 1), T(rest + b)};
  return {quotient, rest};
}

@divide_reals
// Rounds at the same steps as NumPy. `left` is fmod(a, b).
template <class T> DEVICE Division<T> divide_reals(T a, T b, T left) {
  const bool is_past = left != 0 && (b < 0) != (left < 0);
  const T rest = left == 0 ? (sign_bit(b) ? -T(0) : T(0)) : is_past ? left + b : left;
  if (b == 0) return {a / b, rest};
  const T nearly_whole = (a - left) / b - (is_past ? 1 : 0);
  if (nearly_whole == 0) return {sign_bit(a) != sign_bit(b) ? -T(0) : T(0), rest};
  const T below = sizeof(T) == 4 ? T(floorf(float(nearly_whole))) : T(floor(double(nearly_whole)));
  return {nearly_whole - below > T(0.5) ? below + 1 : below, rest};
}

@logistic
// `small` is exp(-|x|).
template <class T> DEVICE T logistic(T x, T small) { return (x < 0 ? small : T(1)) / (small + 1); }

@log_add_exp
// The addition cancels where the result is near 0, so float32 borrows this precision too.
DEVICE double log_add_exp(double a, double b) {
  return (a > b ? a : b) + log1p(exp(a == b ? 0.0 : -fabs(a - b)));
}

@step_toward
// `x` and `y` are the numbers that `from` and `toward` stand for.
template <class T, class Real> DEVICE T step_toward(T from, T toward, Real x, Real y, T if_equal) {
  if (x != x) return from;
  if (y != y) return toward;
  if (x == y) return if_equal;
  if (x == 0) return from_bits<T>(u64(y < 0) << (8 * sizeof(T) - 1) | 1);
  return from_bits<T>((x < y) == (x > 0) ? bits_of(from) + 1 : bits_of(from) - 1);
}

@precedes
// The order of a sort, with NaN last.
template <class T> DEVICE bool precedes(T a, T b) { return a < b || (b != b && a == a); }

)cuda";

}  // namespace weft::codegen::cuda
