// Random arrays, from the hash of a key and each element's position. Users rely on the streams, so
// no constant or formula here may change.
#include <weft/random.hpp>

#include <cmath>
#include <numbers>

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/reductions.hpp>

#include "engine/graph/fail.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/views.hpp"

namespace weft::random {

using namespace ops;

namespace {

/// Changes the key, so that its uses never meet. `fold_in` takes the key as it is.
enum class Stream : std::uint64_t {
  keys = 0x9e37'79b9'7f4a'7c15,
  first = 0x3c6e'f372'fe94'f82a,
  second = 0xdaa6'6d2c'7ddf'743f,
};

void require_key(const char* name, const Array& key) {
  if (key.dtype() != uint64) {
    fail<DTypeError>(name, "the key is {}, not uint64; make one with random::key", key.dtype());
  }
  if (key.ndim() != 0) fail<ShapeError>(name, "the key has shape {}, not ()", shape_of(key));
}

void require_float(const char* name, DType dtype) {
  if (!is_float(dtype)) fail<DTypeError>(name, "makes floats, not {}", dtype);
}

Array bits(const char* name, const Array& key, const Shape& shape, Stream stream = Stream::first) {
  require_key(name, key);
  return primitive::hash(key ^ static_cast<std::uint64_t>(stream),
                         reshape(primitive::iota(checked_size(name, shape)), shape));
}

/// A float in [0, 1), with as many random digits as `dtype` holds. Signed integers convert faster.
Array fraction(const Array& bits, DType dtype) {
  if (dtype == float64) return astype(astype(bits >> 11, int64), dtype) * 0x1p-53;
  const int digits = dtype == float32 ? 24 : dtype == float16 ? 11 : 8;
  const Array whole = astype(astype(bits, uint32) >> (32 - digits), int32);
  return astype(astype(whole, float32) * std::ldexp(1.0, -digits), dtype);
}

constexpr std::uint64_t low_half = 0xffff'ffff;

/// The top 64 bits of `x * factor`, for a factor of at most 2^32.
Array scaled_by_small(const Array& x, std::uint64_t factor) {
  return ((x >> 32) * factor + ((x & low_half) * factor >> 32)) >> 32;
}

/// The top 64 bits of `x * factor`.
Array scaled(const Array& x, std::uint64_t factor) {
  const Array low = x & low_half, high = x >> 32;
  const Array middle = high * (factor & low_half) + (low * (factor & low_half) >> 32);
  return high * (factor >> 32) + (middle >> 32) +
         ((low * (factor >> 32) + (middle & low_half)) >> 32);
}

}  // namespace

Array key(std::uint64_t seed) { return array(seed); }

Array fold_in(const Array& key, Operand data) {
  constexpr const char* name = "random::fold_in";
  require_key(name, key);
  const DType dtype = dtype_of(data);
  if (!is_integer(dtype)) fail<DTypeError>(name, "takes an integer, not {}", dtype);
  const Array counter = to_array(name, std::move(data), dtype);
  if (counter.size() != 1) {
    fail<ShapeError>(name, "takes one integer, not shape {}", shape_of(counter));
  }
  return primitive::hash(key, astype(reshape(counter, {}), int64));
}

Arrays split(const Array& key, detail::Int count) {
  constexpr const char* name = "random::split";
  const Array all = bits(name, key, checked_count(name, "the count", count), Stream::keys);
  Arrays keys;
  for (std::int64_t k = 0; k < count; ++k) keys.push_back(all[k]);
  return keys;
}

Array uniform(const Array& key, const Shape& shape, DType dtype) {
  constexpr const char* name = "random::uniform";
  require_float(name, dtype);
  return fraction(bits(name, key, shape), dtype);
}

// The Box-Muller transform. Below float64, one hash has the digits for both of its fractions.
Array normal(const Array& key, const Shape& shape, DType dtype) {
  constexpr const char* name = "random::normal";
  require_float(name, dtype);
  const DType working = working_dtype(dtype);
  const Array first = bits(name, key, shape);
  const Array second = dtype == float64 ? bits(name, key, shape, Stream::second) : first >> 32;
  const Array radius = sqrt(-2 * log(1 - fraction(first, working)));
  return astype(radius * cos(2 * std::numbers::pi * fraction(second, working)), dtype);
}

// Integers are compared, since a float32 fraction would be too coarse for a small probability.
Array bernoulli(const Array& key, Operand p, const Shape& shape) {
  constexpr const char* name = "random::bernoulli";
  if (holds(p, [](Number number) { return !(to_double(number) >= 0 && to_double(number) <= 1); }))
    fail<ValueError>(name, "the probability {} is not from 0 to 1", to_double(peek(p)));
  const Array drawn = astype(bits(name, key, shape) >> 2, int64);
  const Array chance = checked_values(name, to_array(name, std::move(p), float64), shape);
  return drawn < astype(chance * 0x1p62, int64);
}

// Scales a fraction that has at least 32 more bits than the range, so no bias reaches 2^-32.
Array integers(const Array& key, detail::Whole low, detail::Whole high, const Shape& shape,
               DType dtype) {
  constexpr const char* name = "random::integers";
  if (!is_integer(dtype)) fail<DTypeError>(name, "makes integers, not {}", dtype);
  const auto rank = [](Number bound) { return std::pair(!is_negative(bound), bound.bits); };
  if (rank(low) >= rank(high))
    fail<ValueError>(name, "[{}, {}) is empty", to_string(low), to_string(high));
  require_fit(name, low, dtype);
  require_fit(name,
              high.dtype == uint64 ? Number(high.bits - 1) : Number(high.as<std::int64_t>() - 1),
              dtype);
  const std::uint64_t least = low.bits, range = high.bits - least;
  const Array first = bits(name, key, shape);
  if (range == 0) return astype(first + least, dtype);  // all of int64
  if (range - 1 <= low_half) return astype(scaled_by_small(first, range) + least, dtype);
  const Array rest = first * range;
  const Array carry = rest + scaled(bits(name, key, shape, Stream::second), range) < rest;
  return astype(scaled(first, range) + carry + least, dtype);
}

Array permutation(const Array& key, detail::Int n) {
  constexpr const char* name = "random::permutation";
  return argsort(bits(name, key, checked_count(name, "the length", n)));
}

}  // namespace weft::random
