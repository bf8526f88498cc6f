// Inputs for tests, and ways to look at a result and at what it cost.
#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <weft/weft.hpp>

namespace weft::test {

using std::int64_t;
using Values = std::vector<double>;

inline constexpr int64_t kib = 1 << 10;
inline constexpr int64_t mib = 1 << 20;

/// Whole numbers in [low, high), the same for one seed on every machine. Sums of small ones are
/// exact in any order, so a kernel can be held to a plain loop's very bits.
Values whole_numbers(int64_t count, int64_t low, int64_t high, int seed = 0);

/// An evaluated array of `values`.
Array array_of(const Values& values, const Shape& shape, DType dtype);

/// An evaluated int32 array of positions in [0, extent).
Array random_positions(const Shape& shape, int64_t extent, int seed = 0);

/// An evaluated array in [0, 1), whose sums round.
Array uniform(const Shape& shape, int seed = 0, DType dtype = float32);

/// The outcome of a comparison, which doctest prints if it is false.
struct Verdict {
  explicit operator bool() const { return fault.empty(); }

  std::string fault;
};
doctest::String toString(const Verdict& verdict);  // NOLINT(readability-identifier-naming)

/// Whether the elements of `x` are `expected`, or within `relative` of them.
Verdict holds(const Array& x, const Values& expected, double relative = 0);

/// Whether the arrays have one dtype and shape, and the same bits.
Verdict identical(const Array& a, const Array& b);

struct Cost {
  int64_t kernels_run;
  int64_t kernels_made;  ///< compiled, or loaded from disk
  int64_t peak_bytes;    ///< above what was live before
};
Cost cost_of(const std::function<void()>& work);

/// The fixture of a test that needs the CPU, whatever device the suite is run on.
struct OnCpu {
  const ScopedDevice scope{Device::cpu()};
};

/// Sets the number of threads for a scope, and then goes back to what the suite is run with.
class ScopedThreads {
 public:
  explicit ScopedThreads(int count) { set_threads(count); }
  ~ScopedThreads();
  ScopedThreads(const ScopedThreads&) = delete;
  ScopedThreads& operator=(const ScopedThreads&) = delete;
};

}  // namespace weft::test
