// The size of the benchmarks' inputs.
#pragma once

#include <cmath>
#include <cstdlib>
#include <string>

namespace bench {

/// An extent, of which the work is the given power. WEFT_BENCH_SCALE multiplies the work.
inline int scaled(int extent, int power = 1) {
  const char* text = std::getenv("WEFT_BENCH_SCALE");
  const double scale = text != nullptr ? std::stod(text) : 1;
  return static_cast<int>(std::lround(extent * std::pow(scale, 1.0 / power)));
}

}  // namespace bench
