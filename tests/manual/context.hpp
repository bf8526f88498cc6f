// The names that the manual's code may use without declaring them.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <vector>

#include <weft/weft.hpp>
#if __has_include(<weft/sharded.hpp>)
#include <weft/sharded.hpp>
#endif

namespace weft::manual {

namespace wf = weft;

inline Array x, y, w, v, i, mask;
inline Array lens, source, calm, pushes, recorded;
inline std::vector<float> values;
inline int n = 0, step = 0;
inline void* stream = nullptr;
inline float* device_pointer = nullptr;
inline Array f(const Array& a) { return a.sum(); }
inline Array laplacian(const Array& a) { return a; }

/// Stands in for oneTBB.
namespace tbb {
void parallel_for(std::int64_t first, std::int64_t end, const auto& run) {
  for (std::int64_t k = first; k < end; ++k) run(k);
}
}  // namespace tbb

}  // namespace weft::manual
