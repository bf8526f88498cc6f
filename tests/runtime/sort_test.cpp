#include "runtime/routines/sort.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <random>
#include <vector>

#include <doctest/doctest.h>

#include "runtime/memory/buffer.hpp"
#include "runtime/routines/vector_sort.hpp"

namespace weft::runtime {
namespace {

/// Gives the bits of element i, of which the dtype takes the low ones.
using Source = std::function<std::uint64_t(std::size_t i)>;

double half_value(std::uint64_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const double finite = std::ldexp(fraction + (exponent ? 1024 : 0), std::max(exponent, 1) - 25);
  return (bits & 0x8000 ? -1 : 1) * (exponent < 31 ? finite : fraction ? NAN : INFINITY);
}

/// A long double holds every value of every dtype exactly.
long double value_of(const std::byte* element, DType dtype) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, element, itemsize(dtype));
  const int unused = 64 - 8 * itemsize(dtype);
  if (detail::is_signed(dtype)) return static_cast<std::int64_t>(bits << unused) >> unused;
  switch (dtype) {
    case float16: return half_value(bits);
    case bfloat16: return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
    case float32: return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    case float64: return std::bit_cast<double>(bits);
    default: return bits;
  }
}

/// The result, which was computed this many bytes past an aligned address.
std::vector<std::byte> run(const SortJob& job, int threads, const std::byte* in, int skew = 1) {
  const std::size_t bytes = job.rows * job.length * (job.positions ? 8 : itemsize(job.dtype));
  const std::size_t scratch_bytes = sort_scratch_bytes(job, threads);
  const Buffer out(bytes + 2), scratch(scratch_bytes + 1);
  constexpr std::byte guard{0xa5};
  out.data()[bytes + skew] = scratch.data()[scratch_bytes] = guard;
  sort(job, threads, in, out.data() + skew, scratch.data());
  CHECK((out.data()[bytes + skew] == guard && scratch.data()[scratch_bytes] == guard));
  return {out.data() + skew, out.data() + skew + bytes};
}

/// There is one stable order: that in which (value, position) rises strictly, with NaN last.
bool in_stable_order(const std::byte* row, const std::byte* sorted, const std::byte* positions,
                     std::int64_t length, DType dtype) {
  const int size = itemsize(dtype);
  long double last = -INFINITY;
  for (std::int64_t i = 0, last_position = -1, position = 0; i < length; ++i) {
    std::memcpy(&position, positions + 8 * i, 8);
    if (position < 0 || position >= length) return false;
    if (std::memcmp(sorted + i * size, row + position * size, size) != 0) return false;
    const long double value = value_of(row + position * size, dtype);
    const bool tie = value == last || (std::isnan(value) && std::isnan(last));
    if (tie ? position <= last_position : !(last < value || std::isnan(value))) return false;
    last = value;
    last_position = position;
  }
  return true;
}

void check_sort(DType dtype, std::int64_t rows, std::int64_t length, int threads,
                const Source& source) {
  const int size = itemsize(dtype);
  std::vector<std::byte> storage(1 + rows * length * size);
  std::byte* in = storage.data() + 1;
  for (std::int64_t i = 0; i < rows * length; ++i) {
    const std::uint64_t bits = dtype == bool_ ? source(i) & 1 : source(i);
    std::memcpy(in + i * size, &bits, size);
  }
  const auto sorted = run({dtype, rows, length, false}, threads, in);
  const auto positions = run({dtype, rows, length, true}, threads, in);
  bool right = run({dtype, rows, length, false}, threads, in, 0) == sorted;
  for (std::int64_t start = 0; start < rows * length; start += length) {
    right &= in_stable_order(in + start * size, &sorted[start * size], &positions[start * 8],
                             length, dtype);
  }
  INFO(std::string(detail::name_of(dtype)), " ", rows, " x ", length, " on ", threads, " threads");
  CHECK(right);
}

/// Distributions that lead down different paths.
std::vector<Source> sources(DType dtype, std::mt19937_64& random) {
  const int top = 8 * itemsize(dtype) - 1;
  return {
      [&](std::size_t) { return random(); },
      [&](std::size_t) { return random() % 2001 - 1000; },               // as floats, many NaNs
      [&, top](std::size_t) { return random() << top | random() % 3; },  // both zeros
      [&](std::size_t) { return random() >> random() % 64; },            // clusters within clusters
      [&, top](std::size_t) { return random() % 50 << (top - 6); },      // constant low bits
      [&](std::size_t i) { return i == 7 ? ~std::uint64_t{0} / 3 : random() % 5000; },
      [](std::size_t i) { return i / 3; },
      [](std::size_t i) { return ~i / 3; },
      [](std::size_t) { return 42; },
  };
}

TEST_CASE("every dtype sorts stably and keeps its bits") {
  std::mt19937_64 random(1);
  for (int index = 0; index <= static_cast<int>(float64); ++index) {
    const auto dtype = static_cast<DType>(index);
    for (const Source& source : sources(dtype, random)) {
      for (const int length : {0, 1, 2, 32, 33, 257, 5000}) check_sort(dtype, 2, length, 1, source);
    }
  }
}

TEST_CASE("long rows sort alike on any number of threads") {
  std::mt19937_64 random(2);
  for (const DType dtype : {int8, float32, int64, float64}) {
    for (const Source& source : sources(dtype, random)) {
      for (const int threads : {1, 3}) check_sort(dtype, 1, (1 << 17) + 9, threads, source);
    }
  }
  for (const int rows : {2, 5}) check_sort(uint64, rows, 300'000, 2, sources(uint64, random)[3]);
  check_sort(int64, 1, 1 << 17, 4, sources(int64, random)[0]);
}

TEST_CASE("the vectorised sort agrees with the radix sort" *
          doctest::skip(!can_vector_sort(int32))) {
  std::mt19937_64 random(4);
  for (const DType dtype : {int32, uint32, float32, int64, uint64, float64}) {
    for (const Source& source : sources(dtype, random)) {
      for (const int threads : {2, 5}) check_sort(dtype, 1, 50'001, threads, source);
      check_sort(dtype, 3000, 11, 2, source);
    }
  }
}

TEST_CASE("threads share out many rows") {
  std::mt19937_64 random(3);
  for (const int length : {3, 100, 9000}) {
    check_sort(float32, 70'000 / length, length, 4, sources(float32, random)[0]);
  }
}

}  // namespace
}  // namespace weft::runtime
