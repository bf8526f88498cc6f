// Random arrays. An element is a pure function of a key and its position, so it fuses into what
// uses it, and one key always gives the same array.
//
//     auto keys = random::split(random::key(42));
//     auto noisy = x + 0.1 * random::normal(keys[0], x.shape(), float32);
#pragma once

#include <cstdint>

#include <weft/array.hpp>

namespace weft::random {

/// A key, which is a 0-d uint64 array.
[[nodiscard]] WEFT_API Array key(std::uint64_t seed);

/// A new key from a key and one integer, such as the number of a step.
[[nodiscard]] WEFT_API Array fold_in(const Array& key, Operand data);

/// New keys, independent of each other.
[[nodiscard]] WEFT_API Arrays split(const Array& key, detail::Int count = 2);

/// Floats spread evenly over [0, 1).
[[nodiscard]] WEFT_API Array uniform(const Array& key, const Shape& shape, DType dtype);

/// Floats from the normal distribution with mean 0 and variance 1.
[[nodiscard]] WEFT_API Array normal(const Array& key, const Shape& shape, DType dtype);

/// Bools that are true with probability `p`, which broadcasts to `shape`.
[[nodiscard]] WEFT_API Array bernoulli(const Array& key, Operand p, const Shape& shape);

/// Integers spread evenly over [low, high).
[[nodiscard]] WEFT_API Array integers(const Array& key, detail::Whole low, detail::Whole high,
                                      const Shape& shape, DType dtype);

/// The int64 numbers from 0 to `n - 1`, in random order.
[[nodiscard]] WEFT_API Array permutation(const Array& key, detail::Int n);

}  // namespace weft::random
